# The module for --device cuda, where nvcc and cuBLAS are found. Nothing else links to CUDA.
option(SCREE_CUDA "Build the module for NVIDIA GPUs where CUDA is found" ON)
if(SCREE_CUDA AND SCREE_OPTIONAL AND NOT SCREE_SANITIZE)
  find_package(CUDAToolkit 12.3 QUIET)
endif()
if(TARGET CUDA::cublas AND CUDAToolkit_NVCC_EXECUTABLE)
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Ampere and Ada, then Hopper and, compiled by the driver, all that is newer.
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
  endif()
  include(CheckLanguage)
  check_language(CUDA) # nvcc refuses host compilers that are newer than itself
endif()
if(NOT SCREE_CUDA OR NOT TARGET CUDA::cublas OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "CUDA was not found or not wanted, so --device cuda is left out")
  return()
endif()

enable_language(CUDA)
add_library(scree-cuda MODULE src/device/cuda/module.cu)
set_target_properties(scree-cuda PROPERTIES CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden
                                            INSTALL_RPATH_USE_LINK_PATH ON)
target_include_directories(scree-cuda PRIVATE src ${PROJECT_BINARY_DIR}/generated)
# Numbers below the normal range are 0, as in the processor's kernels.
target_compile_options(scree-cuda PRIVATE --ftz=true $<$<BOOL:${SCREE_WERROR}>:--Werror=all-warnings>)
target_link_libraries(scree-cuda PRIVATE CUDA::cublas CUDA::cublasLt)

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS} ENV NCCL_ROOT ENV NCCL_HOME PATH_SUFFIXES include)
find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR} ENV NCCL_ROOT ENV NCCL_HOME PATH_SUFFIXES lib)
if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  target_compile_definitions(scree-cuda PRIVATE SCREE_HAVE_NCCL)
  target_include_directories(scree-cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(scree-cuda PRIVATE ${NCCL_LIBRARY})
else()
  message(STATUS "NCCL was not found, so GPUs sum their gradients through MPI, more slowly")
endif()

include(GNUInstallDirs)
install(TARGETS scree-cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
add_dependencies(scree_program scree-cuda) # so that building the program is enough to install
