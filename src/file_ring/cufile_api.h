/* What we use of libcufile. tests/file_ring holds it against cufile.h where that is installed. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#define CUFILE_LIBRARY "libcufile.so.0"
#define CUFILE_MODULE_FOLDER "/proc/driver/nvidia-fs"

enum {
    CUFILE_DESCRIPTOR = 1,        /* CU_FILE_HANDLE_TYPE_OPAQUE_FD */
    CUFILE_PEER_TO_PEER_BIT = 11, /* CU_FILE_NVME_P2P_SUPPORTED, which needs no nvidia-fs */
};

struct cufile_status {
    int error, driver_error;
};

struct cufile_description {
    int type;
    union {
        int descriptor;
        void *other;
    } handle;
    const void *operations;
};

struct cufile_properties {
    unsigned module_major, module_minor; /* of nvidia-fs; 0 without it */
    size_t poll_size, direct_size;
    unsigned native_storage, controls;
    unsigned rest[64]; /* more than any release has */
};

struct cufile_api {
    struct cufile_status (*open)(void);
    struct cufile_status (*get_properties)(struct cufile_properties *);
    struct cufile_status (*register_file)(void **, struct cufile_description *);
    void (*deregister_file)(void *);
    ssize_t (*read)(void *, void *, size_t, off_t, off_t);
    ssize_t (*write)(void *, const void *, size_t, off_t, off_t);
};
