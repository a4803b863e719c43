warpbee_gpu_probes(gpu_hash_probes)
warpbee_gpu_scenarios(hash-launches INPUTS launches.cu)
