warpbee_test(test_variants wb_loader wb_trace wb_exec)
warpbee_test(test_warp_helpers wb_loader wb_exec wb_emulated)
