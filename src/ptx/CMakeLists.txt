warpbee_module(ptx wb_ir wb_base)
