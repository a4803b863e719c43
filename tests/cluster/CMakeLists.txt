# These run the real program on the stand-in driver, under real launchers and a real Prometheus.
set(tests test_cluster_ranks test_cluster_merge test_cluster_merge_ids test_cluster_merge_input
    test_cluster_metrics test_cluster_scripts test_cluster_launchers test_cluster_prometheus)
find_program(PYTHON python3)
include(../standin/Toolkit.cmake)
if(NOT STANDIN_BUILDS OR NOT CLANG OR NOT PYTHON)
  warpbee_skip_tests("the CUDA toolkit, clang and python3" ${tests})
  return()
endif()

foreach(name awkward figures)
  warpbee_probe(${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o ${name}.bpf.c probes)
endforeach()
add_custom_target(cluster_probes DEPENDS ${probes})
add_executable(rank rank.c)
set_target_properties(rank PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
                      SKIP_BUILD_RPATH ON)
target_include_directories(rank SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_definitions(rank PRIVATE IMAGE_DIR="${CMAKE_BINARY_DIR}/tests/agent")
target_link_libraries(rank PRIVATE wb_abi standin)
add_dependencies(rank agent_images cluster_probes)

foreach(test ${tests})
  string(REPLACE "_cluster" "" file ${test}.py)
  add_test(NAME ${test} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${file})
  set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/cli")
endforeach()
