warpbee_module(host wb_trace)
