warpbee_test(test_map wb_abi)
warpbee_test(test_layout wb_abi)
