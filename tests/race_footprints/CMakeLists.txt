include(../races/Programs.cmake)
set(tests test_footprint_bytes test_footprint_copies test_footprint_cublas test_footprint_limits
          test_launch_api test_race_launches)
if(NOT RACE_TESTS_BUILD)
  warpbee_skip_tests("the CUDA toolkit and clang" ${tests})
  return()
endif()

set(here ${CMAKE_CURRENT_BINARY_DIR})
warpbee_gpu_file(${here}/touch.cubin INPUTS touch.cu FLAGS -cubin -arch=sm_90)
warpbee_gpu_file(${here}/kernels.cubin INPUTS kernels.cu FLAGS -cubin -arch=sm_90 -lineinfo)
warpbee_gpu_file(${here}/bare.cubin INPUTS kernels.cu FLAGS -cubin -arch=sm_90)
warpbee_gpu_file(${here}/kernels.ptx INPUTS kernels.cu FLAGS -ptx -arch=sm_75 -lineinfo)
add_custom_target(footprint_images
                  DEPENDS ${here}/touch.cubin ${here}/kernels.cubin ${here}/bare.cubin ${here}/kernels.ptx)

add_library(footprint_rig STATIC rig.c patterns.c)
target_link_libraries(footprint_rig PUBLIC wb_footprint_setup wb_attach wb_splice wb_machine)
target_compile_definitions(footprint_rig PRIVATE BUILD_DIR="${CMAKE_BINARY_DIR}" IMAGE_DIR="${here}"
                           PTXAS="${STANDIN_TOOLS}/ptxas")
add_dependencies(footprint_rig footprint_images)

warpbee_test(test_footprint_bytes footprint_rig pthread)
warpbee_test(test_footprint_limits footprint_rig)
warpbee_test(test_footprint_copies footprint_rig)
warpbee_test(test_footprint_cublas footprint_rig splice_fixtures)

warpbee_test(test_launch_api)
target_include_directories(test_launch_api SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})

race_program(race_launcher launcher.c)
add_dependencies(race_launcher footprint_images)
warpbee_test(test_race_launches race_runner)
target_compile_definitions(test_race_launches PRIVATE LAUNCHER="${here}/race_launcher")
add_dependencies(test_race_launches race_launcher)
