configure_file(triton_kernels.py ${GPU_DIR}/triton-kernels COPYONLY)
warpbee_gpu_file(${GPU_DIR}/carrying.cubin INPUTS ../module.cu FLAGS -cubin -arch=sm_90 -lineinfo)
add_custom_target(gpu_ptx_images ALL DEPENDS ${GPU_DIR}/carrying.cubin)
