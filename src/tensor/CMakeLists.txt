warpbee_module(tensor wb_race wb_abi)
