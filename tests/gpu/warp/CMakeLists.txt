warpbee_gpu_probes(gpu_warp_probes)
warpbee_gpu_scenarios(warps INPUTS warps.cu FLAGS -gencode arch=compute_90a,code=compute_90a)
