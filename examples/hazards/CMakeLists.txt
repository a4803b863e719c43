find_program(PYTHON python3)
if(BPF_CLANG AND PYTHON)
  warpbee_gpu_probes(hazard_probes)
  add_test(NAME hazard_verdicts
           COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/run --build ${CMAKE_BINARY_DIR} --no-gpu)
else()
  warpbee_skip_tests("clang and python3" hazard_verdicts)
endif()
set_tests_properties(hazard_verdicts PROPERTIES SKIP_RETURN_CODE 77)
