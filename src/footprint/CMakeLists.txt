add_library(wb_footprint STATIC collector.c decode.c ring.c table.c)
target_link_libraries(wb_footprint PUBLIC wb_race wb_driver)

# For warpbee's own process: the agent links no loader.
add_library(wb_footprint_setup STATIC setup.c)
target_link_libraries(wb_footprint_setup PUBLIC wb_footprint wb_loader)

warpbee_probe(${CMAKE_BINARY_DIR}/lib/warpbee/race/footprint.bpf.o footprint.bpf.c probe layout.h
              ../tensor/tile_group.h)
add_custom_target(footprint_probe ALL DEPENDS ${probe})
add_dependencies(wb_footprint_setup footprint_probe)
