# Built everywhere, so that it is linted everywhere.
warpbee_api_program(trace-lookup programs/trace_lookup.c)
target_link_libraries(trace-lookup PRIVATE wb_driver)
set_target_properties(trace-lookup PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${GPU_DIR})

if(NOT NVCC OR NOT BPF_CLANG OR WARPBEE_SANITIZE)
  return()
endif()
warpbee_gpu_probes(bench_probes)
foreach(name vector launch latency)
  warpbee_gpu_file(${GPU_DIR}/${name}-worker INPUTS programs/${name}_worker.cu FLAGS -arch=sm_90)
  add_custom_target(bench_${name}_worker ALL DEPENDS ${GPU_DIR}/${name}-worker)
endforeach()
