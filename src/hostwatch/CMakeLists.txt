warpbee_module(hostwatch wb_base)
