# test_device.py runs on a GPU, or is skipped; and again on an emulator, wherever C++ compiles.
scree_test(gpu/card ${SCREE_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_device.py)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT SCREE_SANITIZE) # the sanitizers do not follow its coroutines
  enable_language(CXX)
  add_library(cuda_emulator MODULE emulator/emulator.cpp)
  set_target_properties(cuda_emulator PROPERTIES CXX_STANDARD 17 CXX_VISIBILITY_PRESET hidden)
  target_include_directories(cuda_emulator PRIVATE emulator ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(cuda_emulator PRIVATE -O1 -fno-strict-aliasing)
  scree_test(gpu/emulated env SCREE_CUDA_MODULE=$<TARGET_FILE:cuda_emulator>
             ${SCREE_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/test_device.py)
endif()
