find_package(benchmark REQUIRED)

add_executable(synth_benchmarks library.cpp)
target_link_libraries(synth_benchmarks PRIVATE synth::synth benchmark::benchmark_main)
synth_warnings(synth_benchmarks)
