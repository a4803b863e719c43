warpbee_gpu_probes(gpu_host_probes)

set(object ${CMAKE_CURRENT_BINARY_DIR}/host.o)
warpbee_gpu_file(${object} INPUTS host.cu FLAGS -c -I${CMAKE_SOURCE_DIR}/tests/gpu ${hopper})
warpbee_gpu_file(${GPU_DIR}/host-static INPUTS ${main} ${object} FLAGS ${hopper})
warpbee_gpu_file(${GPU_DIR}/host-shared INPUTS ${main} ${object} FLAGS ${hopper} ${shared_runtime})
add_custom_target(gpu_host_programs ALL DEPENDS ${GPU_DIR}/host-static ${GPU_DIR}/host-shared)
add_dependencies(gpu_host_programs gpu_scenario_main)
warpbee_gpu_scenarios(host-per-thread INPUTS host.cu FLAGS --default-stream per-thread)
