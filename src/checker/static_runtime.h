/* The CUDA runtime that nvcc links into a program by default. */
#pragma once

#include "checker/libraries.h"

/* Where its code is, by the symbols of an ELF file. Empty if there are none, as after strip. */
struct extent static_runtime_find(const char *path);
