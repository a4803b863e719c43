warpbee_module(maps wb_abi wb_buffer wb_driver wb_ir wb_memory wb_splice)
