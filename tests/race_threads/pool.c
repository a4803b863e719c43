#include "pool.h"

bool pool_start(pthread_t *out, void *(*run)(void *), void *argument)
{
    return !pthread_create(out, NULL, run, argument);
}
