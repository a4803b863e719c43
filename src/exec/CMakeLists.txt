warpbee_module(exec wb_abi wb_bpf wb_driver wb_ir wb_maps wb_splice)
