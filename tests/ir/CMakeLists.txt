add_library(test_race STATIC race.c)
target_link_libraries(test_race PUBLIC wb_ir)

warpbee_test(test_arithmetic wb_ir wb_bpf)
warpbee_test(test_interleaving test_race)
warpbee_test(test_thread_arrays wb_conformance)
