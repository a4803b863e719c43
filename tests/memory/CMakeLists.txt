set(tests test_gdrcopy test_replica test_replica_hash)
include(../standin/Toolkit.cmake)
if(NOT STANDIN_BUILDS)
  warpbee_skip_tests("the CUDA toolkit" ${tests})
  return()
endif()

foreach(kind whole incomplete)
  add_library(gdrapi_${kind} SHARED gdrapi.c)
  set_target_properties(gdrapi_${kind} PROPERTIES OUTPUT_NAME gdrapi SOVERSION 2
                        LIBRARY_OUTPUT_DIRECTORY ${STANDIN_DIR}/gdrapi-${kind})
  target_include_directories(gdrapi_${kind} SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_link_libraries(gdrapi_${kind} PRIVATE standin)
endforeach()
target_compile_definitions(gdrapi_incomplete PRIVATE INCOMPLETE)

# dlopen finds a stand-in that is linked in by its name.
foreach(test ${tests})
  warpbee_test(${test} wb_maps standin)
  target_link_options(${test} PRIVATE LINKER:--no-as-needed)
endforeach()
target_link_libraries(test_gdrcopy PRIVATE gdrapi_whole)
