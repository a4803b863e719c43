file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(warpbee-agent SHARED ${sources})
target_link_libraries(warpbee-agent PRIVATE wb_host wb_trace)
target_compile_definitions(warpbee-agent PRIVATE AGENT_SONAME="$<TARGET_SONAME_FILE_NAME:warpbee-agent>")
# Binding at once keeps the dynamic linker out of signal handlers and the children of vfork.
target_link_options(warpbee-agent PRIVATE
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                    LINKER:-Bsymbolic-functions,--as-needed,-z,now,-z,nodelete)
set_property(TARGET warpbee-agent PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
