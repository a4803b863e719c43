add_library(test_race STATIC race.c)
target_link_libraries(test_race PUBLIC wb_ir)

warpbee_test(test_arithmetic wb_ir wb_bpf)
