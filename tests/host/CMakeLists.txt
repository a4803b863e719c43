warpbee_test(test_clock wb_host)
warpbee_test(test_clock_code wb_conformance)
warpbee_test(test_host_calls wb_host)
warpbee_test(test_host_runner wb_host)

include(../standin/Toolkit.cmake)
find_program(PYTHON python3)
if(STANDIN_BUILDS AND BPF_CLANG AND PYTHON)
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  add_executable(host_caller caller.c)
  set_target_properties(host_caller PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here} SKIP_BUILD_RPATH ON)
  target_include_directories(host_caller SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(host_caller PRIVATE IMAGE_DIR="${CMAKE_BINARY_DIR}/tests/agent")
  target_link_libraries(host_caller PRIVATE wb_base standin)
  add_dependencies(host_caller agent_images)
  add_test(NAME test_host_probes
           COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_host_probes.py)
  set_tests_properties(test_host_probes PROPERTIES TIMEOUT 600
                       ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};STANDIN_DIR=${STANDIN_DIR}")
else()
  add_test(NAME test_host_probes
           COMMAND sh -c "echo 'needs the CUDA toolkit, clang and python3'; exit 77")
  set_tests_properties(test_host_probes PROPERTIES SKIP_RETURN_CODE 77)
endif()
