/* Stands between a program and the C library without symbol versions, as ThreadSanitizer does. */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

int pthread_cond_broadcast(pthread_cond_t *cond)
{
    (void)cond;
    return getpid() ? EXDEV : 0; /* the call gives this library a table of versions */
}
