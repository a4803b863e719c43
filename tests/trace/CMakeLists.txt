warpbee_test(test_trace wb_trace)
warpbee_test(test_store wb_trace)
