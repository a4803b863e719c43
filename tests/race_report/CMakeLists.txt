set(here ${CMAKE_CURRENT_BINARY_DIR})
set(checker ${CMAKE_SOURCE_DIR}/src/checker)

add_executable(race_stories stories.c staged.c ${checker}/notes.c ${checker}/publish.c
               ${checker}/publish_findings.c ${checker}/publish_stacks.c)
target_link_libraries(race_stories PRIVATE wb_trace wb_race)
foreach(name plugin_one plugin_two)
  add_library(${name} MODULE plugin.c)
  target_compile_definitions(${name} PRIVATE PLUGIN_FUNCTION=${name})
endforeach()
set_target_properties(race_stories plugin_one plugin_two PROPERTIES COMPILE_OPTIONS -g
                      RUNTIME_OUTPUT_DIRECTORY ${here} LIBRARY_OUTPUT_DIRECTORY ${here})

find_program(PYTHON python3)
foreach(name report suppressions)
  if(PYTHON AND BPF_CLANG)
    add_test(NAME test_race_${name} COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  else()
    add_test(NAME test_race_${name} COMMAND sh -c "echo 'skipped: needs python3 and clang'; exit 77")
  endif()
  set_tests_properties(test_race_${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};PYTHONPATH=${CMAKE_SOURCE_DIR}/tests/cli")
endforeach()
