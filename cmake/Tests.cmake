set(WARPBEE_SHARED_DIR ${CMAKE_SOURCE_DIR}/../shared CACHE PATH
    "Folder with public test files (bpf-conformance/)")
include_directories(tests)

# Builds NAME.c as a cmocka program; the rest are what it links.
function(warpbee_test_program name)
  add_executable(${name} ${name}.c)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/test-bin)
  target_link_libraries(${name} PRIVATE cmocka ${ARGN})
  target_compile_definitions(${name} PRIVATE SOURCE_DIR="${CMAKE_SOURCE_DIR}"
                             BUILD_DIR="${CMAKE_BINARY_DIR}" SHARED_DIR="${WARPBEE_SHARED_DIR}")
endfunction()

# The same, as the test NAME. Exit status 77 is a skip.
function(warpbee_test name)
  warpbee_test_program(${name} ${ARGN})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
endfunction()

# Lists the tests after NEEDS as skipped for want of it.
function(warpbee_skip_tests needs)
  foreach(test ${ARGN})
    add_test(NAME ${test} COMMAND sh -c "echo 'skipped: needs ${needs}'; exit 77")
    set_tests_properties(${test} PROPERTIES SKIP_RETURN_CODE 77)
  endforeach()
endfunction()
