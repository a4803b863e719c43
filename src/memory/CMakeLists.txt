warpbee_module(memory wb_driver)
