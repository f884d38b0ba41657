cmake_minimum_required(VERSION 3.18)
project(scree VERSION 0.1.0 LANGUAGES C DESCRIPTION "A distributed data-parallel trainer")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(SCREE_WERROR "Treat warnings in src/ as errors" OFF)
option(SCREE_OPTIONAL "Use the optional libraries that are found" ON)
option(SCREE_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(SCREE_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

include(src/cmake/Dependencies.cmake)
include(src/cmake/Layers.cmake)
include(src/cmake/Kernel.cmake)
include(src/cmake/Formats.cmake)
include(src/cmake/Text.cmake)
include(src/cmake/Onnx.cmake)

include(src/packaging/Install.cmake)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
