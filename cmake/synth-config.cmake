include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt 9)
include("${CMAKE_CURRENT_LIST_DIR}/synth-targets.cmake")
