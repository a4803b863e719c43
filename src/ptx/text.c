#include "ptx/text.h"

#include <stdio.h>
#include <string.h>

/* Returns room for length bytes, which are counted, and for a NUL. */
static char *extend(struct ptx_text *text, size_t length)
{
    char *place = text->failed ? NULL : vec_extend(&text->bytes, length + 1);

    text->failed = !place;
    if (place)
        text->bytes.count--;
    return place;
}

void ptx_append(struct ptx_text *text, const char *bytes, size_t length)
{
    char *place = extend(text, length);

    if (place && length)
        memcpy(place, bytes, length);
}

void ptx_vprintf(struct ptx_text *text, const char *format, va_list arguments)
{
    char line[256];
    va_list again;

    va_copy(again, arguments);

    size_t length = vsnprintf(line, sizeof line, format, arguments);
    char *place = extend(text, length);

    if (place && length < sizeof line)
        memcpy(place, line, length);
    else if (place)
        vsnprintf(place, length + 1, format, again);
    va_end(again);
}

void ptx_printf(struct ptx_text *text, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    ptx_vprintf(text, format, arguments);
    va_end(arguments);
}
