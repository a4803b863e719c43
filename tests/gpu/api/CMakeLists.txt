warpbee_gpu_probes(gpu_api_probes)
warpbee_gpu_scenarios(api INPUTS api.cu
                      FLAGS -I${CMAKE_SOURCE_DIR}/include -L${CMAKE_LIBRARY_OUTPUT_DIRECTORY}
                            -lwarpbee -Xlinker -rpath,$ORIGIN/../lib)
add_dependencies(gpu_api libwarpbee)
