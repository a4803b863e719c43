/* A stand-in for libcufile.so.0. STANDIN_CUFILE, read at each call, picks one misbehaviour:
 *   no-driver      it does not start
 *   compatibility  it has no native path
 *   refuse         files cannot be registered
 *   fail           reads and writes fail */
#pragma once

#include "file_ring/cufile_api.h"

#pragma GCC visibility push(default)
struct cufile_status cuFileDriverOpen(void);
struct cufile_status cuFileDriverGetProperties(struct cufile_properties *properties);
struct cufile_status cuFileHandleRegister(void **handle, struct cufile_description *description);
void cuFileHandleDeregister(void *handle);
ssize_t cuFileRead(void *handle, void *base, size_t size, off_t from, off_t at);
ssize_t cuFileWrite(void *handle, const void *base, size_t size, off_t from, off_t at);

int standin_cufile_handles(void);
int standin_cufile_transfers(void);
#pragma GCC visibility pop
