warpbee_module(race wb_base)
