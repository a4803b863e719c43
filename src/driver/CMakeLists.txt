warpbee_module(driver wb_abi wb_base wb_splice ${CMAKE_DL_LIBS})
