add_library(wb_verify_audit STATIC audit.c audit_print.c wild.c wild_events.c)
target_link_libraries(wb_verify_audit PUBLIC wb_random)

add_executable(wbee-soundness soundness.c)
target_link_libraries(wbee-soundness PRIVATE wb_verify_audit)
add_test(NAME test_verify_soundness COMMAND wbee-soundness 1500)

add_executable(wbee-verify-speed speed.c)
target_link_libraries(wbee-verify-speed PRIVATE wb_verify)

warpbee_test(test_scalar wb_verify_audit)
warpbee_test(test_relations wb_verify_audit)
warpbee_test(test_wild_events wb_verify_audit wb_emulated)
warpbee_test(test_programs wb_verify)

find_program(PYTHON python3)
foreach(clang clang-14 clang-19)
  foreach(class Labels ExactTags Command)
    set(test test_verify_${clang}_${class})
    if(PYTHON)
      add_test(NAME ${test} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_probes.py ${class})
    else()
      warpbee_skip_tests("python3" ${test})
    endif()
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
      ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};CLANG=${clang}")
  endforeach()
endforeach()
