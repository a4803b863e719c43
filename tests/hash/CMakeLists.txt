warpbee_test(test_hash_cpu wb_abi pthread)
warpbee_test(test_hash_backends wb_loader wb_exec wb_emulated)
warpbee_test(test_hash_races wb_loader test_race)
