/* A stand-in for libcudart.so.13, with the calls that tests/races uses. Like the real one, it finds
 * the driver's functions through cuGetProcAddress and uses device 0's primary context. */
#pragma once

#pragma GCC visibility push(default)
#include <cuda.h>
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

#include <stdbool.h>
#include <stdint.h>

/* Set during a _ptsz or _ptds entry. */
extern __thread bool call_is_per_thread;

/* Makes the context current, and gives the function. Aborts if it cannot. */
void *driver_entry(const char *name, void *_Atomic cache[2]);

/* Keeps an error for cudaGetLastError. The two APIs number theirs alike. */
cudaError_t remember(CUresult result);

#define DRIVER(name, ...)                                                        \
    __extension__({                                                              \
        static void *_Atomic cache[2];                                           \
        remember(((__typeof__(name) *)driver_entry(#name, cache))(__VA_ARGS__)); \
    })

#define TRY(call)                   \
    do {                            \
        cudaError_t tried = (call); \
        if (tried)                  \
            return tried;           \
    } while (0)

#define ADDRESS(pointer) ((CUdeviceptr)(uintptr_t)(pointer))
