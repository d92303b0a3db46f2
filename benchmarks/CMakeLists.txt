find_package(benchmark REQUIRED)

add_executable(synth_benchmarks inspection.cpp library.cpp machine.cpp offloading.cpp)
target_link_libraries(synth_benchmarks PRIVATE synth::synth benchmark::benchmark_main)
synth_warnings(synth_benchmarks)

if(TARGET synth_asmjit)
  target_sources(synth_benchmarks PRIVATE emission.cpp)
  target_include_directories(synth_benchmarks SYSTEM PRIVATE
                             $<TARGET_PROPERTY:synth_asmjit,ASMJIT_INCLUDE>)
  target_compile_definitions(synth_benchmarks PRIVATE
                             $<TARGET_PROPERTY:synth_asmjit,COMPILE_DEFINITIONS>)
endif()

add_library(synth_native MODULE native.cpp)
target_compile_features(synth_native PRIVATE cxx_std_20)
target_compile_options(synth_native PRIVATE -O3 -march=native -ffp-contract=off -fno-math-errno)

add_library(synth_suite MODULE suite_kernels.cpp)
target_link_libraries(synth_suite PRIVATE synth::synth)
target_link_options(synth_suite PRIVATE LINKER:--exclude-libs,ALL)
synth_warnings(synth_suite)
