include(../standin/Toolkit.cmake)
if(NOT STANDIN_BUILDS OR NOT BPF_CLANG)
  warpbee_skip_tests("the CUDA toolkit and clang" test_own_maps test_api_programs)
  return()
endif()

warpbee_test(test_own_maps libwarpbee standin)
target_include_directories(test_own_maps SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})

warpbee_gpu_probes(api_probes)
add_executable(api_client client.c)
target_include_directories(api_client SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_definitions(api_client PRIVATE IMAGE_DIR="${CMAKE_BINARY_DIR}/tests/agent")
target_link_libraries(api_client PRIVATE libwarpbee standin wb_base)
set_target_properties(api_client PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)

warpbee_test(test_api_programs agent_runner)
add_dependencies(test_api_programs api_client api_probes print_map gdrapi_whole gdrapi_incomplete
                 gpu_array_map_host_perf gpu_per_thread_array_map_host_perf)
