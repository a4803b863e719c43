warpbee_module(host wb_driver wb_abi wb_bpf)
