warpbee_module(buffer wb_driver)
