warpbee_gpu_probes(gpu_array_probes)
warpbee_gpu_scenarios(array-grids INPUTS grids.cu)
