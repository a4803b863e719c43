# The toolkit builds test kernels and examples only; warpbee itself builds and runs without it.
set(tool_hints ${CMAKE_SOURCE_DIR}/build/toolkit/bin $ENV{CUDA_HOME}/bin /usr/local/cuda/bin)
find_program(NVCC nvcc HINTS ${tool_hints})
find_program(NVDISASM nvdisasm HINTS ${tool_hints})
find_program(BPF_CLANG NAMES clang clang-19 clang-18)

# What runs on a GPU is built ahead into one folder, so that it can be copied to another machine.
set(GPU_DIR ${CMAKE_BINARY_DIR}/gpu)
file(MAKE_DIRECTORY ${GPU_DIR})

if(NVCC)
  get_filename_component(toolkit ${NVCC} REALPATH)
  get_filename_component(toolkit ${toolkit}/../.. ABSOLUTE)
  find_path(GPU_LIBRARY_DIR libcudart_static.a NO_CACHE
            HINTS ${toolkit}/lib64 ${toolkit}/lib ${toolkit}/targets/x86_64-linux/lib)
endif()

# Makes OUTPUT from INPUTS with nvcc. Inputs may include the current folder's headers.
function(warpbee_gpu_file output)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "INPUTS;FLAGS")
  file(GLOB headers *.h *.cuh programs/*.cuh)
  get_filename_component(name ${output} NAME)
  add_custom_command(OUTPUT ${output} DEPENDS ${arg_INPUTS} ${headers}
    COMMAND ${NVCC} -std=c++17 -L${GPU_LIBRARY_DIR} ${arg_INPUTS} ${arg_FLAGS} -o ${output}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMENT "Building ${name} with nvcc" VERBATIM)
endfunction()

# Compiles each probes/NAME.bpf.c of the current folder to GPU_DIR/NAME.bpf.o.
function(warpbee_gpu_probes target)
  file(GLOB sources CONFIGURE_DEPENDS probes/*.bpf.c)
  file(GLOB headers *.h ${CMAKE_SOURCE_DIR}/include/warpbee/*.h)
  foreach(source ${sources})
    get_filename_component(name ${source} NAME_WLE)
    add_custom_command(OUTPUT ${GPU_DIR}/${name}.o DEPENDS ${source} ${headers}
      COMMAND ${BPF_CLANG} -target bpf -mcpu=v3 -O2 -g -Wall -I${CMAKE_SOURCE_DIR}/include
              -c ${source} -o ${GPU_DIR}/${name}.o
      COMMENT "Building probe ${name}.o" VERBATIM)
    list(APPEND objects ${GPU_DIR}/${name}.o)
  endforeach()
  add_custom_target(${target} ALL DEPENDS ${objects})
endfunction()
