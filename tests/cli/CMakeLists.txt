# These run the real program. Python is their client, since it reads JSON strictly.
find_program(PYTHON python3)
foreach(name commands coverage map run ptx)
  if(PYTHON AND CLANG)
    add_test(NAME test_cli_${name} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  else()
    warpbee_skip_tests("python3 and clang" test_cli_${name})
  endif()
  set_tests_properties(test_cli_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};NVCC=${NVCC};CC=${CMAKE_C_COMPILER}")
endforeach()
