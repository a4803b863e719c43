#include "forward.h"

#include <stddef.h>

void forward_callback(void *function)
{
    ((void (*)(void *))function)(NULL);
    __asm__ volatile(""); /* the runtime goes on afterwards */
}
