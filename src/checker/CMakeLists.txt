file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(warpbee-race SHARED ${sources})
warpbee_agent_library(warpbee-race)
target_link_libraries(warpbee-race PRIVATE wb_race wb_tensor)
# Each of these folders is a module that the checker drives.
foreach(module footprint hostwatch)
  if(EXISTS ${CMAKE_SOURCE_DIR}/src/${module}/CMakeLists.txt)
    target_link_libraries(warpbee-race PRIVATE wb_${module})
  endif()
endforeach()
# Other libraries call these hooks before a sanitizer has started.
set_source_files_properties(libc_calls.c libc_memory.c libc_next.c libc_stdio.c signal_hooks.c
                            PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
