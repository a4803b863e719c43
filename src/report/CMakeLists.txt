warpbee_module(report wb_attach wb_trace)
add_subdirectory(race)
