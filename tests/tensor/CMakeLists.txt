warpbee_test(test_tensor_sites splice_fixtures wb_loader wb_tensor)
target_compile_definitions(test_tensor_sites PRIVATE BUILT_DIR="${CMAKE_CURRENT_BINARY_DIR}"
  PTXAS="${toolkit}/bin/ptxas")
if(NVCC)
  foreach(form cubin ptx)
    list(APPEND built ${CMAKE_CURRENT_BINARY_DIR}/kernels.${form})
    warpbee_gpu_file(${CMAKE_CURRENT_BINARY_DIR}/kernels.${form} INPUTS kernels.cu
                     FLAGS -${form} -arch=sm_90a)
  endforeach()
  add_custom_target(tensor_kernels DEPENDS ${built})
  add_dependencies(test_tensor_sites tensor_kernels)
endif()

include(../races/Programs.cmake)
if(NOT RACE_TESTS_BUILD)
  warpbee_skip_tests("the CUDA toolkit and clang" test_tensor_maps test_tensor_bytes test_race_tensors)
  return()
endif()

set(checker ${CMAKE_SOURCE_DIR}/src/checker)
add_library(tensor_checker STATIC surroundings.c ${checker}/tensors.c ${checker}/tensor_maps.c
            ${checker}/tensor_calls.c)
target_include_directories(tensor_checker SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
target_link_libraries(tensor_checker PUBLIC wb_tensor standin)
warpbee_test(test_tensor_maps tensor_checker)
warpbee_test(test_tensor_bytes tensor_checker wb_loader)

warpbee_gpu_file(${CMAKE_CURRENT_BINARY_DIR}/tiles.cubin INPUTS tiles.cu FLAGS -cubin -arch=sm_90a)
add_custom_target(tile_kernel DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/tiles.cubin)
race_program(tile_program tile_program.c)
warpbee_test(test_race_tensors race_runner)
target_compile_definitions(test_race_tensors PRIVATE BUILT_DIR="${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(test_race_tensors tile_program tile_kernel)
