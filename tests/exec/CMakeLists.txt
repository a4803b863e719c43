warpbee_test(test_exec wb_exec)

warpbee_test(test_backends wb_conformance)
add_test(NAME test_backends_ir COMMAND test_backends ir)
include(../standin/Toolkit.cmake)

# Runs a command on the stand-in driver.
function(standin_test name)
  if(STANDIN_BUILDS)
    add_test(NAME ${name} COMMAND ${ARGN})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${STANDIN_DIR})
  else()
    warpbee_skip_tests("the stand-in driver" ${name})
  endif()
endfunction()

standin_test(test_backends_sass test_backends sass)
standin_test(test_backends_ptx test_backends ptx)
standin_test(differential_ptx wbee-differential --backend ptx --count 6)
