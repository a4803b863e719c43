include(../races/Programs.cmake)
if(NOT RACE_TESTS_BUILD)
  warpbee_skip_tests("the CUDA toolkit and clang" test_race_threads)
  return()
endif()

race_program(handovers handovers.c)
# Stands for OpenMP's library, which the checker knows by its name.
add_library(pool SHARED pool.c)
set_target_properties(pool PROPERTIES OUTPUT_NAME gomp-test
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
# And this for the shared runtime.
add_library(forward SHARED forward.c)
set_target_properties(forward PROPERTIES OUTPUT_NAME cudart-test
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(handovers PRIVATE pool forward ${GPU_LIBRARY_DIR}/libcudart_static.a)
set_target_properties(handovers PROPERTIES SKIP_BUILD_RPATH OFF BUILD_RPATH_USE_ORIGIN ON)

warpbee_test(test_race_threads race_runner)
add_dependencies(test_race_threads handovers)
