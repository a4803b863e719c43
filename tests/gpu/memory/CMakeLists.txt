warpbee_gpu_probes(gpu_memory_probes)
warpbee_gpu_scenarios(accesses INPUTS accesses.cu)
warpbee_gpu_scenarios(accesses-debug INPUTS accesses.cu FLAGS -G)
warpbee_gpu_scenarios(accesses-rdc INPUTS accesses.cu FLAGS -rdc=true)
