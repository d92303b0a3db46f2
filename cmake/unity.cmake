# With SYNTH_UNITY, each folder is compiled as one file, which halves the time of a build.

# These have a private name that a neighbour uses for something else.
set(synth_compiled_alone
    atomics control debugger directives dma dma_copy elf_writer main peers random_programs region
    reorder slides_test spu_double spu_table)

function(synth_unity target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SYNTH_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "[.]cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    if(NOT name IN_LIST synth_compiled_alone)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
    endif()
  endforeach()
endfunction()
