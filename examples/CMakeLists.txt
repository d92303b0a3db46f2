# Builds as part of synth, or on its own against an installed copy.
cmake_minimum_required(VERSION 3.22)
project(synth_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(synth REQUIRED)
endif()

file(GLOB sources CONFIGURE_DEPENDS cpp/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE synth::synth)
endforeach()
