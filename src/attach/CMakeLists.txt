warpbee_module(attach wb_loader wb_trace)
