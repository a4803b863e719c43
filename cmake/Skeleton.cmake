# Programs that load a probe through a libbpf skeleton, for the examples and tests.
find_program(BPFTOOL bpftool HINTS /usr/sbin)
if(BPFTOOL AND BPF_CLANG)
  # On Ubuntu it may be a script that finds no tool for the running kernel.
  execute_process(COMMAND ${BPFTOOL} version RESULT_VARIABLE failure OUTPUT_QUIET ERROR_QUIET)
  if(NOT failure)
    set(SKELETONS_BUILD ON)
  endif()
endif()

# Makes NAME.skel.h from NAME.bpf.c, as the library NAME_skeleton.
function(warpbee_skeleton name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(GLOB headers *.h)
  add_custom_command(OUTPUT ${stem}.skel.h DEPENDS ${source} ${headers}
    COMMAND ${BPF_CLANG} -target bpf -O2 -g -Wall -idirafter /usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
            -c ${source} -o ${stem}.bpf.o
    COMMAND echo "/* NOLINTBEGIN */" > ${stem}.skel.h
    COMMAND ${BPFTOOL} gen skeleton ${stem}.bpf.o >> ${stem}.skel.h
    COMMAND echo "/* NOLINTEND */" >> ${stem}.skel.h
    COMMENT "Building skeleton ${name}.skel.h" VERBATIM)
  add_library(${name}_skeleton INTERFACE ${stem}.skel.h)
  target_include_directories(${name}_skeleton SYSTEM INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()

# Makes GPU_DIR/PROGRAM from NAME.c and NAME's skeleton; the rest are what it links.
function(warpbee_loader program name)
  add_executable(${program} ${name}.c)
  target_link_libraries(${program} PRIVATE ${name}_skeleton ${ARGN})
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${GPU_DIR} BUILD_RPATH $ORIGIN)
endfunction()
