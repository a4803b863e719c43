include(Programs.cmake)
if(NOT RACE_TESTS_BUILD)
  return()
endif()

add_library(race_runner STATIC checked.c)
target_link_libraries(race_runner PUBLIC agent_output)
add_dependencies(race_runner warpbee warpbee-race standin)
