foreach(module file_ring tensor_header load_tensors)
  configure_file(${CMAKE_SOURCE_DIR}/examples/safetensors_loader/${module}.py ${GPU_DIR}/${module}.py
                 COPYONLY)
endforeach()
configure_file(../buffers/buffers_driver.py ${GPU_DIR}/buffers_driver.py COPYONLY)
configure_file(ring_rig.py ${GPU_DIR}/ring_rig.py COPYONLY)
configure_file(ring_driver.py ${GPU_DIR}/ring-driver COPYONLY)
configure_file(ring_torch.py ${GPU_DIR}/ring-torch COPYONLY)

# The same scenarios on the stand-in, so that they are known to run before they meet a GPU.
include(../../standin/Toolkit.cmake)
if(STANDIN_BUILDS)
  add_test(NAME test_file_ring_scenarios
           COMMAND ${PYTHON} ${GPU_DIR}/ring-driver ranges ranges_in_stream ranges_direct errors
                   two_processes exhausted long_queue free_behind_a_read)
  set_tests_properties(test_file_ring_scenarios PROPERTIES TIMEOUT 600 ENVIRONMENT
                       "LD_LIBRARY_PATH=${STANDIN_DIR};STANDIN_SHARING=1;STANDIN_MEMORY=100000000")
endif()
