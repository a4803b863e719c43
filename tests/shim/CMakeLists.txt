warpbee_test(test_meeting wb_meeting)

include(../standin/Toolkit.cmake)
find_program(PYTHON python3)
find_library(LIBBPF_SHARED libbpf.so.1)
if(NOT STANDIN_BUILDS OR NOT SKELETONS_BUILD OR NOT LIBBPF_SHARED OR NOT PYTHON)
  warpbee_skip_tests("the CUDA toolkit, clang and bpftool" test_shim)
  return()
endif()

# These serve tests/gpu/bpftime too, on a machine that may have no libbpf.
warpbee_skeleton(puppet)
warpbee_loader(puppet-static puppet libbpf.a elf z)
warpbee_loader(puppet-shared puppet ${LIBBPF_SHARED})
file(COPY ${LIBBPF_SHARED} DESTINATION ${GPU_DIR} FOLLOW_SYMLINK_CHAIN)

# It takes whichever driver it finds when it runs.
warpbee_gpu_file(${GPU_DIR}/launcher.cubin INPUTS kernels.cu FLAGS -cubin -arch=sm_90)
add_executable(launcher launcher.c ${GPU_DIR}/launcher.cubin)
target_include_directories(launcher SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(launcher PRIVATE standin)
set_target_properties(launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${GPU_DIR} SKIP_BUILD_RPATH ON)

add_test(NAME test_shim COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_shim.py)
set_tests_properties(test_shim PROPERTIES TIMEOUT 600 ENVIRONMENT WARPBEE_BUILD=${CMAKE_BINARY_DIR})
