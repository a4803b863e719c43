warpbee_module(file_ring wb_buffer)
