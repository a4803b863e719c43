add_library(ptx_fixtures STATIC fixtures.c)
target_link_libraries(ptx_fixtures PUBLIC wb_splice)
foreach(test test_ptx_parse test_ptx_splice test_ptx_assembles test_ptx_damaged)
  warpbee_test(${test} ptx_fixtures)
endforeach()

set(fixture_dir "")
set(assembler "")
if(NVCC)
  set(fixture_dir ${CMAKE_CURRENT_BINARY_DIR})
  set(assembler ${toolkit}/bin/ptxas)

  # Builds kernels.cu into the file NAME; the rest are nvcc's flags.
  macro(ptx_fixture name)
    warpbee_gpu_file(${fixture_dir}/${name} INPUTS kernels.cu FLAGS -arch=sm_75 ${ARGN})
    list(APPEND fixtures ${fixture_dir}/${name})
  endmacro()

  ptx_fixture(lines.ptx -ptx -lineinfo)
  ptx_fixture(debug.ptx -ptx -G)
  ptx_fixture(relocatable.ptx -ptx -rdc=true -src-in-ptx -lineinfo)
  ptx_fixture(lines.cubin -cubin -lineinfo)
  ptx_fixture(debug.cubin -cubin -G)
  add_custom_target(ptx_images DEPENDS ${fixtures})
  add_dependencies(ptx_fixtures ptx_images)
endif()

target_compile_definitions(ptx_fixtures PUBLIC BUILT_DIR="${fixture_dir}" PTXAS="${assembler}"
  MODULE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/modules" TOOLKIT_LIBRARY_DIR="${GPU_LIBRARY_DIR}")
