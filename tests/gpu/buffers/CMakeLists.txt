configure_file(buffer_rig.py ${GPU_DIR}/buffer_rig.py COPYONLY)
configure_file(buffers_driver.py ${GPU_DIR}/buffers-driver COPYONLY)
configure_file(buffers_torch.py ${GPU_DIR}/buffers-torch COPYONLY)

# The same scenarios on the stand-in, so that they are known to run before they meet a GPU.
include(../../standin/Toolkit.cmake)
if(STANDIN_BUILDS)
  add_test(NAME test_buffer_scenarios
           COMMAND ${PYTHON} ${GPU_DIR}/buffers-driver two_processes views exporter_ends exhausted
                   reused_address pointer_types pins dmabuf capture reset fork)
  set_tests_properties(test_buffer_scenarios PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "LD_LIBRARY_PATH=${STANDIN_DIR};STANDIN_SHARING=1;STANDIN_MEMORY=100000000")
endif()
