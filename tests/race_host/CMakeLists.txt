include(../races/Programs.cmake)
if(NOT RACE_TESTS_BUILD OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  warpbee_skip_tests("the CUDA toolkit and clang" test_race_host)
  return()
endif()

set(here ${CMAKE_CURRENT_BINARY_DIR})
warpbee_gpu_file(${here}/kernels.cubin INPUTS kernels.cu FLAGS -cubin -arch=sm_90 -lineinfo)
add_custom_target(host_kernels DEPENDS ${here}/kernels.cubin)
warpbee_test(test_race_host race_runner)
target_compile_definitions(test_race_host PRIVATE HERE="${here}"
                           SOURCES="${CMAKE_CURRENT_SOURCE_DIR}")
foreach(program bystander interrupted libc spans unharmed)
  race_program(host_${program} ${program}.c)
  # The calls must reach the C library, and from their own lines.
  target_compile_options(host_${program} PRIVATE -fno-builtin -O0 -fno-sanitize=all)
  add_dependencies(test_race_host host_${program} host_kernels)
endforeach()
add_library(host_interposer SHARED interposer.c)
set_target_properties(host_interposer PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${here}
                      C_VISIBILITY_PRESET default)
target_link_libraries(host_bystander PRIVATE host_interposer)
set_target_properties(host_bystander PROPERTIES SKIP_BUILD_RPATH OFF BUILD_RPATH_USE_ORIGIN ON)
