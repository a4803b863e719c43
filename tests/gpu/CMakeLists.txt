find_program(PYTHON python3)
# A folder GROUP holds more cases in GROUP_cases.py, and builds their programs and probes.
file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_cases.py)
list(TRANSFORM lists REPLACE "/.*" "" OUTPUT_VARIABLE folders)
foreach(group code launch load probe ${folders})
  add_test(NAME gpu_${group}
           COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run --build ${CMAKE_BINARY_DIR} "${group}/*")
  set_tests_properties(gpu_${group} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
# The driver cannot start under AddressSanitizer's memory layout.
if(NOT NVCC OR NOT BPF_CLANG OR WARPBEE_SANITIZE)
  return()
endif()

warpbee_gpu_probes(gpu_test_probes)

# Makes GPU_DIR/NAME; the rest is as for warpbee_gpu_file.
macro(gpu_test_file name)
  warpbee_gpu_file(${GPU_DIR}/${name} ${ARGN})
  list(APPEND files ${GPU_DIR}/${name})
endmacro()

set(hopper -gencode arch=compute_90a,code=sm_90a -gencode arch=compute_90a,code=compute_90a)
set(ptx_only -gencode arch=compute_90,code=compute_90)
set(shared_runtime -cudart shared -Xlinker -rpath,$ORIGIN)
file(COPY ${GPU_LIBRARY_DIR}/libcudart.so.13 DESTINATION ${GPU_DIR} FOLLOW_SYMLINK_CHAIN)
file(COPY module.cu DESTINATION ${GPU_DIR})

set(main ${CMAKE_CURRENT_BINARY_DIR}/scenario.o)
warpbee_gpu_file(${main} INPUTS scenario.cpp FLAGS -c)
foreach(name code hopper launches views)
  warpbee_gpu_file(${CMAKE_CURRENT_BINARY_DIR}/${name}.o INPUTS ${name}.cu FLAGS -c ${hopper})
  list(APPEND objects ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
endforeach()

gpu_test_file(runtime INPUTS ${main} ${objects} FLAGS ${hopper})
gpu_test_file(runtime-shared INPUTS ${main} ${objects} FLAGS ${hopper} ${shared_runtime})
gpu_test_file(runtime-debug INPUTS ${main} code.cu FLAGS ${hopper} ${shared_runtime} -G)
gpu_test_file(runtime-rdc INPUTS ${main} code.cu FLAGS ${hopper} ${shared_runtime} -rdc=true)
gpu_test_file(runtime-ptx INPUTS ${main} code.cu FLAGS ${ptx_only} ${shared_runtime})
gpu_test_file(runtime-nested INPUTS ${main} nested.cu FLAGS -arch=sm_90 ${shared_runtime} -rdc=true)
gpu_test_file(runtime-per-thread INPUTS ${main} launches.cu
              FLAGS ${hopper} ${shared_runtime} --default-stream per-thread)

gpu_test_file(driver INPUTS ${main} driver.cpp FLAGS ${hopper} -cudart none -ldl)
if(EXISTS ${GPU_LIBRARY_DIR}/stubs/libcuda.so)
  gpu_test_file(driver-linked INPUTS ${main} driver.cpp
                FLAGS ${hopper} -cudart none -DLINKED -L${GPU_LIBRARY_DIR}/stubs -lcuda -ldl)
endif()

set(packed -fatbin -arch=sm_90 -Xfatbin -compress-all)
gpu_test_file(module.cubin INPUTS module.cu FLAGS -cubin -arch=sm_90)
gpu_test_file(module.ptx INPUTS module.cu FLAGS -ptx -arch=compute_90)
gpu_test_file(relocatable.cubin INPUTS module.cu FLAGS -cubin -arch=sm_90 -rdc=true)
gpu_test_file(raw.fatbin INPUTS module.cu FLAGS -fatbin -arch=sm_90 --compress-mode=none)
gpu_test_file(lz4.fatbin INPUTS module.cu FLAGS ${packed} --compress-mode=speed)
gpu_test_file(zstd.fatbin INPUTS module.cu FLAGS ${packed} --compress-mode=size)
gpu_test_file(ptx.fatbin INPUTS module.cu FLAGS -fatbin -gencode arch=compute_80,code=compute_80)
gpu_test_file(lto.fatbin INPUTS module.cu
              FLAGS -fatbin -rdc=true -gencode arch=compute_90,code=lto_90)
add_custom_target(gpu_tests ALL DEPENDS ${files})

# Makes GPU_DIR/NAME from a folder's CUDA files of scenarios; the rest is as for warpbee_gpu_file.
function(warpbee_gpu_scenarios name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INPUTS;FLAGS")
  warpbee_gpu_file(${GPU_DIR}/${name} INPUTS ${main} ${arg_INPUTS}
                   FLAGS -I${CMAKE_SOURCE_DIR}/tests/gpu ${hopper} ${shared_runtime} ${arg_FLAGS})
  add_custom_target(gpu_${name} ALL DEPENDS ${GPU_DIR}/${name})
  add_dependencies(gpu_${name} gpu_scenario_main)
endfunction()
add_custom_target(gpu_scenario_main DEPENDS ${main})
add_dependencies(gpu_tests gpu_scenario_main)
warpbee_add_subdirectories(${CMAKE_CURRENT_SOURCE_DIR})
