# What needs no driver runs anywhere.
warpbee_test(test_buffer_host libwarpbee)

set(tests test_buffer_device test_buffer_sharing test_buffer_pins test_buffer_rdma
          test_buffer_declarations)
include(../standin/Toolkit.cmake)
find_path(VERBS_INCLUDE_DIR infiniband/verbs.h)
if(NOT STANDIN_BUILDS OR NOT VERBS_INCLUDE_DIR)
  warpbee_skip_tests("the CUDA toolkit and verbs.h" ${tests})
  return()
endif()

add_library(standin_verbs SHARED verbs.c)
set_target_properties(standin_verbs PROPERTIES OUTPUT_NAME ibverbs SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${STANDIN_DIR}/verbs)
target_include_directories(standin_verbs SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_libraries(standin_verbs PRIVATE standin)

# dlopen finds a stand-in that is linked in by its name.
foreach(test ${tests})
  warpbee_test(${test} libwarpbee standin)
  target_include_directories(${test} SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
endforeach()
target_sources(test_buffer_sharing PRIVATE peer.c)
target_link_libraries(test_buffer_pins PRIVATE gdrapi_whole)
target_link_libraries(test_buffer_rdma PRIVATE standin_verbs)
target_link_libraries(test_buffer_declarations PRIVATE wb_buffer)
