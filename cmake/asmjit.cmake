# Builds asmjit into synth. Debian 12's libasmjit.a is not position-independent, so it cannot go
# into a Python module. The source comes from SYNTH_ASMJIT_DIR, or else from Debian's source
# package on the machine's own mirror, or else from upstream.
set(SYNTH_ASMJIT_DIR "$ENV{SYNTH_ASMJIT_DIR}" CACHE PATH "A checkout of asmjit at commit 1da9e4d")

set(asmjit_root "${SYNTH_ASMJIT_DIR}")
if(NOT asmjit_root)
  set(asmjit_root "${PROJECT_BINARY_DIR}/asmjit")
  if(NOT EXISTS "${asmjit_root}/src/asmjit/core.h")
    execute_process(COMMAND bash "${PROJECT_SOURCE_DIR}/scripts/fetch-asmjit" "${asmjit_root}")
  endif()
endif()
if(NOT EXISTS "${asmjit_root}/src/asmjit/core.h")
  message(FATAL_ERROR "There is no asmjit source in ${asmjit_root}. Set SYNTH_ASMJIT_DIR to a "
                      "checkout of asmjit at commit 1da9e4d.")
endif()

set(asmjit_include "${asmjit_root}/src")
# The namespace of its own keeps this copy apart from one in the embedding program.
set(asmjit_definitions ASMJIT_STATIC ASMJIT_NO_FOREIGN ASMJIT_NO_DEPRECATED ASMJIT_NO_JIT
    ASMJIT_NO_BUILDER ASMJIT_NO_COMPILER ASMJIT_NO_LOGGING ASMJIT_NO_VALIDATION
    ASMJIT_NO_INTROSPECTION ASMJIT_ABI_NAMESPACE=synth_private)
file(GLOB asmjit_sources "${asmjit_include}/asmjit/core/*.cpp" "${asmjit_include}/asmjit/x86/*.cpp")
add_library(synth_asmjit OBJECT ${asmjit_sources})
set_target_properties(synth_asmjit PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CXX_VISIBILITY_PRESET hidden ASMJIT_INCLUDE "${asmjit_include}")
target_compile_definitions(synth_asmjit PRIVATE ${asmjit_definitions})
