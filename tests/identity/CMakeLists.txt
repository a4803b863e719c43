include(../standin/Toolkit.cmake)
find_program(PYTHON python3)
if(STANDIN_BUILDS AND BPF_CLANG AND PYTHON)
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  add_executable(identity_launcher launcher.c)
  set_target_properties(identity_launcher PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${here} SKIP_BUILD_RPATH ON)
  target_include_directories(identity_launcher SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(identity_launcher PRIVATE IMAGE_DIR="${CMAKE_BINARY_DIR}/tests/agent")
  target_link_libraries(identity_launcher PRIVATE wb_base standin)
  add_dependencies(identity_launcher agent_images)
  add_test(NAME test_identity
           COMMAND ${PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_identity.py)
  set_tests_properties(test_identity PROPERTIES TIMEOUT 600
                       ENVIRONMENT "WARPBEE_BUILD=${CMAKE_BINARY_DIR};STANDIN_DIR=${STANDIN_DIR}")
else()
  add_test(NAME test_identity
           COMMAND sh -c "echo 'needs the CUDA toolkit, clang and python3'; exit 77")
  set_tests_properties(test_identity PROPERTIES SKIP_RETURN_CODE 77)
endif()
