warpbee_test(test_graph_lanes wb_base)
target_sources(test_graph_lanes PRIVATE ${CMAKE_SOURCE_DIR}/src/checker/graph_assign.c)

include(../races/Programs.cmake)
if(NOT RACE_TESTS_BUILD)
  warpbee_skip_tests("the CUDA toolkit and clang" test_graph_api test_race_graphs)
  return()
endif()

warpbee_test(test_graph_api)
target_include_directories(test_graph_api SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})

set(here ${CMAKE_CURRENT_BINARY_DIR})
warpbee_gpu_file(${here}/kernels.cubin INPUTS kernels.cu FLAGS -cubin -arch=sm_90 -lineinfo)
add_custom_target(graph_kernels DEPENDS ${here}/kernels.cubin)
warpbee_test(test_race_graphs race_runner)
target_compile_definitions(test_race_graphs PRIVATE HERE="${here}"
                           SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
foreach(program orders changes replays obstacles)
  race_program(graph_${program} ${program}.c)
  set_target_properties(graph_${program} PROPERTIES OUTPUT_NAME ${program})
  add_dependencies(test_race_graphs graph_${program} graph_kernels)
endforeach()
