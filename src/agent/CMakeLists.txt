file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(agent_core OBJECT ${sources})
target_link_libraries(agent_core PUBLIC wb_host wb_trace)
target_compile_definitions(agent_core PRIVATE AGENT_SONAME="${AGENT_SONAME}")

add_library(warpbee-agent SHARED plain/no_layer.c)
warpbee_agent_library(warpbee-agent)
