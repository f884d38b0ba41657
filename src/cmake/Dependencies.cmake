# The required libraries. Optional ones are found beside the layer that uses them.
find_package(MPI 3 REQUIRED COMPONENTS C)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_package(LAPACK REQUIRED)

# Defines the target scree_dependency::NAME where the header and the library are found.
# SCREE_OPTIONAL=OFF leaves out those of the library itself that are not REQUIRED.
function(scree_find name header library)
  if(NOT SCREE_OPTIONAL AND NOT ARGN AND PROJECT_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
    return()
  endif()
  find_path(${name}_INCLUDE_DIR ${header} PATH_SUFFIXES openblas ${library} lib${library} ${ARGN})
  find_library(${name}_LIBRARY ${library} ${ARGN})
  if(${name}_INCLUDE_DIR AND ${name}_LIBRARY)
    add_library(scree_dependency::${name} INTERFACE IMPORTED GLOBAL)
    target_include_directories(scree_dependency::${name} INTERFACE ${${name}_INCLUDE_DIR})
    target_link_libraries(scree_dependency::${name} INTERFACE ${${name}_LIBRARY})
  endif()
endfunction()

scree_find(Jansson jansson.h jansson REQUIRED)
# Outside Debian, OpenBLAS usually holds LAPACKE itself.
set(CMAKE_REQUIRED_LIBRARIES LAPACK::LAPACK)
include(CheckFunctionExists)
check_function_exists(LAPACKE_dpotrf LAPACK_HOLDS_LAPACKE)
unset(CMAKE_REQUIRED_LIBRARIES)
if(LAPACK_HOLDS_LAPACKE)
  set(LAPACKE_LIBRARY LAPACK::LAPACK)
endif()
scree_find(LAPACKE lapacke.h lapacke REQUIRED)
