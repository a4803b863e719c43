warpbee_test(test_site_table wb_report)

set(here ${CMAKE_CURRENT_BINARY_DIR})
if(NVCC)
  set(kernels ${CMAKE_SOURCE_DIR}/tests/gpu/sites/kernels.cu)

  # Builds those into NAME.cubin; the rest are nvcc's flags.
  macro(sites_cubin name)
    warpbee_gpu_file(${here}/${name}.cubin INPUTS ${kernels} ${more_inputs} FLAGS -cubin ${ARGN})
    list(APPEND cubins ${here}/${name}.cubin)
  endmacro()

  sites_cubin(plain -arch=sm_90)
  sites_cubin(lineinfo -arch=sm_90 -lineinfo)
  sites_cubin(debug -arch=sm_90 -G)
  sites_cubin(sm_80 -arch=sm_80 -lineinfo)
  set(more_inputs second.cu)
  sites_cubin(linked -arch=sm_90 -lineinfo -rdc=true -dlink)
  add_custom_target(sites_cubins ALL DEPENDS ${cubins})
endif()

if(NVCC AND NVDISASM)
  warpbee_test(test_lines wb_splice)
  target_compile_definitions(test_lines PRIVATE CUBIN_DIR="${here}" NVDISASM="${NVDISASM}")
  add_dependencies(test_lines sites_cubins)
else()
  add_test(NAME test_lines COMMAND sh -c "echo 'needs nvcc and nvdisasm'; exit 77")
  set_tests_properties(test_lines PROPERTIES SKIP_RETURN_CODE 77)
endif()

include(../standin/Toolkit.cmake)
find_program(PYTHON python3)
if(TARGET launcher AND BPF_CLANG)
  warpbee_api_program(site_resolver resolver.c)
  set_target_properties(site_resolver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here})
  add_test(NAME test_site_reports COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_site_reports.py)
  set_tests_properties(test_site_reports PROPERTIES TIMEOUT 600
                       ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};STANDIN_DIR=${STANDIN_DIR}")
else()
  add_test(NAME test_site_reports
           COMMAND sh -c "echo 'needs the CUDA toolkit, clang and bpftool'; exit 77")
  set_tests_properties(test_site_reports PROPERTIES SKIP_RETURN_CODE 77)
endif()
