include(../races/Programs.cmake)
set(checker ${CMAKE_SOURCE_DIR}/src/checker)

warpbee_test(test_unwind wb_hostwatch)
target_sources(test_unwind PRIVATE ${checker}/unwind.c ${checker}/memo.c)

find_program(PYTHON python3)
if(NOT PYTHON OR NOT RACE_TESTS_BUILD OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  warpbee_skip_tests("the CUDA toolkit and clang" test_race_python)
  return()
endif()
set(here ${CMAKE_CURRENT_BINARY_DIR})
warpbee_gpu_file(${here}/pair.cubin INPUTS pair.cu FLAGS -cubin -arch=sm_90)
add_custom_target(python_kernels ALL DEPENDS ${here}/pair.cubin)
add_library(python_extension MODULE extension.c)
set_target_properties(python_extension PROPERTIES COMPILE_OPTIONS "-g;-O0;-fno-sanitize=all"
                      LIBRARY_OUTPUT_DIRECTORY ${here})
add_test(NAME test_race_python COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_python.py)
set_tests_properties(test_race_python PROPERTIES TIMEOUT 600 ENVIRONMENT
                     "WARPBEE_BUILD=${CMAKE_BINARY_DIR};PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/cli")
