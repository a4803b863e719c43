warpbee_module(maps wb_abi)
