find_package(Catch2 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS cpp/*.cpp)
add_executable(synth_tests ${sources})
synth_unity(synth_tests)
target_include_directories(synth_tests PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(synth_tests PRIVATE synth::synth fmt::fmt Threads::Threads)
if(Catch2_VERSION VERSION_GREATER_EQUAL 3)
  target_link_libraries(synth_tests PRIVATE Catch2::Catch2WithMain)
  target_compile_definitions(synth_tests PRIVATE SYNTH_CATCH3)
else()
  target_link_libraries(synth_tests PRIVATE Catch2::Catch2)
endif()
# The tests change the rounding mode of the host. More optimisation would only slow their build.
target_compile_options(synth_tests PRIVATE -frounding-math -O1
                       $<TARGET_PROPERTY:synth,COMPILE_OPTIONS>)
# A compiler cache may make __FILE__ relative, and a test reads its own source.
set_target_properties(synth_tests PROPERTIES CXX_COMPILER_LAUNCHER "")

list(APPEND CMAKE_MODULE_PATH "${Catch2_DIR}")
include(Catch)
catch_discover_tests(synth_tests)

# On any other host, this would repeat the tests above.
file(STRINGS /proc/cpuinfo has_avx512 REGEX avx512f LIMIT_COUNT 1)
if(has_avx512)
  set(name "engines agree without AVX-512")
  add_test(NAME ${name} COMMAND synth_tests "[random]")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT SYNTH_NO_AVX512=1 COST 100)
endif()
