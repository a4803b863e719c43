# Machines that only run warpbee may lack libdw. It reads libelf's private structures, so the two
# must be of one release: all of libelf goes in too, and no call reaches the system's.
find_library(LIBDW_ARCHIVE libdw.a)
find_library(LIBELF_ARCHIVE libelf.a)
if(NOT LIBDW_ARCHIVE OR NOT LIBELF_ARCHIVE)
  message(FATAL_ERROR "libdw.a or libelf.a was not found: install libdw-dev and libelf-dev")
endif()
find_library(LIBZSTD_FOR_ELF NAMES libzstd.a zstd REQUIRED)
warpbee_module(symbols wb_base ${LIBDW_ARCHIVE} z ${LIBZSTD_FOR_ELF} pthread)
target_link_options(wb_symbols INTERFACE
                    "LINKER:--whole-archive,${LIBELF_ARCHIVE},--no-whole-archive,--as-needed")
