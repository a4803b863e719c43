/* Text that grows. A zeroed one is empty. After a lack of memory it takes no more, so one check
 * at the end is enough. */
#pragma once

#include <stdarg.h>

#include "base/vec.h"

struct ptx_text {
    VEC(char) bytes; /* a NUL follows them, once there are any */
    bool failed;
};

void ptx_append(struct ptx_text *text, const char *bytes, size_t length);
void ptx_printf(struct ptx_text *text, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void ptx_vprintf(struct ptx_text *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
