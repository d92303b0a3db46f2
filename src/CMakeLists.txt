# In pipeline order. A folder includes only from those before it.
set(stages support isa timing object assembler regalloc optimizer kernel transform codegen frontend
           machine semantics interp jit runtime inspect)
list(TRANSFORM stages APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns} transform/synthesis/*.cpp
     transform/polyhedral/*.cpp jit/wide/*.cpp)

add_library(synth ${sources})
add_library(synth::synth ALIAS synth)
set_target_properties(synth PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF)
target_compile_features(synth PUBLIC cxx_std_20)
target_include_directories(synth
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(synth PRIVATE fmt::fmt PkgConfig::synth_isl Threads::Threads)
target_include_directories(synth SYSTEM PRIVATE ${SYNTH_CEREAL_DIR})
# A contracted a * b + c would round differently from the guest's.
target_compile_options(synth PRIVATE -ffp-contract=off -fno-semantic-interposition)
synth_warnings(synth)

if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  include(${PROJECT_SOURCE_DIR}/cmake/asmjit.cmake)
  # The interpreter's vectors need a byte shuffle. NumPy asks for the same level.
  target_compile_options(synth PRIVATE -msse4.2)
  file(GLOB host_sources CONFIGURE_DEPENDS jit/x86/*.cpp)
  target_sources(synth PRIVATE ${host_sources} $<TARGET_OBJECTS:synth_asmjit>)
  target_include_directories(synth SYSTEM PRIVATE ${asmjit_include})
  target_compile_definitions(synth PRIVATE ${asmjit_definitions})
else()
  target_sources(synth PRIVATE jit/portable/no_host.cpp)
endif()

synth_unity(synth)
if(SYNTH_PRECOMPILE)
  target_precompile_headers(synth PRIVATE <algorithm> <array> <atomic> <bitset> <chrono> <deque>
    <functional> <map> <memory> <memory_resource> <mutex> <numeric> <optional> <random> <set> <span>
    <string> <unordered_map> <variant> <vector> <fmt/format.h>)
endif()
