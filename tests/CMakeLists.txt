# Tests are found by their place:
#   unit/LAYER/*.c  cmocka programs, linked to that layer and those below it
#   cli/*.sh        the program as users run it, alone and under mpirun
#   cluster/test_*.sh  on a private Slurm and several hosts; these need root
#   peers/test_*.py against other tools
# A script exits with 77 to be counted as skipped.
set(SCREE_TEST_PYTHON /usr/bin/python3 CACHE FILEPATH "A Python with h5py, pandas and SciPy")
scree_find(CMocka cmocka.h cmocka)

function(scree_test name)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/launch.sh ${PROJECT_BINARY_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
  if(NOT TARGET scree_dependency::LZF)
    set_tests_properties(${name} PROPERTIES ENVIRONMENT SCREE_LACKS_LZF=1)
  endif()
endfunction()

file(GLOB units CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*/*.c)
if(NOT TARGET scree_dependency::CMocka)
  message(STATUS "cmocka was not found, so the unit tests are left out")
  set(units "")
endif()
foreach(source IN LISTS units)
  string(REGEX MATCH "^unit/([^/]+)/(.+)\\.c$" _ ${source})
  set(program test_${CMAKE_MATCH_1}_${CMAKE_MATCH_2})
  add_executable(${program} ${source})
  target_include_directories(${program} PRIVATE .)
  target_link_libraries(${program} scree_${CMAKE_MATCH_1} scree_dependency::CMocka)
  scree_test(unit/${CMAKE_MATCH_1}/${CMAKE_MATCH_2} $<TARGET_FILE:${program}>)
endforeach()

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
     cli/*.sh cluster/test_*.sh peers/test_*.py)
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "(test_)?([^/]+)\\.(sh|py)$" "\\2" name ${script})
  if(script MATCHES "py$")
    scree_test(${name} ${SCREE_TEST_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  else()
    scree_test(${name} bash ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  endif()
endforeach()

# Programs and plugins that the scripts use.
file(GLOB extras CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(extra IN LISTS extras)
  get_filename_component(folder ${extra} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
