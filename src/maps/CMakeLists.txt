warpbee_module(maps wb_abi wb_driver wb_memory wb_splice)
