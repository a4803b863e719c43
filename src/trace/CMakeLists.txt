warpbee_module(trace wb_abi wb_maps wb_driver wb_splice)
