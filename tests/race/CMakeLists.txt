add_library(test_race_world STATIC world.c)
target_link_libraries(test_race_world PUBLIC wb_race cmocka)

warpbee_test(test_race_bytes wb_race)
warpbee_test(test_race_rules test_race_world)
warpbee_test(test_race_limits test_race_world)
warpbee_test(test_race_adoption test_race_world)
warpbee_test(test_race_model test_race_world)
target_sources(test_race_model PRIVATE model.c)
