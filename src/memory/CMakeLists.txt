warpbee_module(memory wb_buffer wb_driver)
