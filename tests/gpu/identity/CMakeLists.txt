warpbee_gpu_probes(gpu_identity_probes)
warpbee_gpu_scenarios(identity INPUTS identity.cu FLAGS -rdc=true)
