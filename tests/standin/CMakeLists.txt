include(Toolkit.cmake)
if(NOT STANDIN_BUILDS)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(standin_code OBJECT ${sources})
target_include_directories(standin_code SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_compile_definitions(standin_code PRIVATE TOOLKIT_BIN="${STANDIN_TOOLS}")

# Like the real driver, it calls its own functions whatever is preloaded.
function(standin_library target folder)
  add_library(${target} SHARED $<TARGET_OBJECTS:standin_code>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                        LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_link_libraries(${target} PRIVATE wb_machine wb_splice)
  target_link_options(${target} PRIVATE LINKER:-Bsymbolic ${ARGN})
endfunction()
standin_library(standin ${STANDIN_DIR})
standin_library(standin_old ${STANDIN_DIR}/old
                LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/old.map)

# Takes the place of the shared CUDA runtime, which needs the real driver's private tables.
file(GLOB runtime_sources CONFIGURE_DEPENDS runtime/*.c)
add_library(standin_runtime SHARED ${runtime_sources})
set_target_properties(standin_runtime PROPERTIES OUTPUT_NAME cudart SOVERSION 13
                      LIBRARY_OUTPUT_DIRECTORY ${STANDIN_DIR})
target_include_directories(standin_runtime SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
target_link_options(standin_runtime PRIVATE LINKER:-Bsymbolic,--default-symver)
