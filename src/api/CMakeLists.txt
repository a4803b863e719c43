foreach(header warpbee.h buffer.h file_ring.h)
  configure_file(${CMAKE_SOURCE_DIR}/include/warpbee/${header}
                 ${CMAKE_BINARY_DIR}/include/warpbee/${header} COPYONLY)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(libwarpbee SHARED ${sources})
set_target_properties(libwarpbee PROPERTIES OUTPUT_NAME warpbee SOVERSION 0
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(libwarpbee PRIVATE wb_trace wb_maps wb_buffer wb_file_ring)
target_link_options(libwarpbee PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map,--as-needed)

# Builds NAME from the sources, to find libwarpbee wherever the build folder is moved.
function(warpbee_api_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE libwarpbee)
  set_target_properties(${name} PROPERTIES BUILD_RPATH_USE_ORIGIN ON)
endfunction()

foreach(map array per_thread_array)
  warpbee_api_program(gpu_${map}_map_host_perf perf/main.c perf/measure.c perf/options.c)
  target_link_libraries(gpu_${map}_map_host_perf PRIVATE wb_driver)
endforeach()
target_compile_definitions(gpu_per_thread_array_map_host_perf PRIVATE PERF_PER_THREAD)

warpbee_api_program(print_map ${CMAKE_SOURCE_DIR}/examples/print_map.c)
set_target_properties(print_map PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/examples)

file(GLOB ring_perf_sources CONFIGURE_DEPENDS ../file_ring/perf/*.c)
warpbee_api_program(ring_perf ${ring_perf_sources})
target_link_libraries(ring_perf PRIVATE wb_buffer)
