warpbee_module(report wb_attach)
