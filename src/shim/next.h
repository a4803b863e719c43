/* The functions that the shim's hooks stand in front of. */
#pragma once

#include <stdio.h>
#include <sys/epoll.h>

enum { SYSCALL_ARGUMENTS = 6 };

long next_syscall(long number, const long args[SYSCALL_ARGUMENTS]);
int next_ioctl(int fd, unsigned long request, unsigned long argument);
int next_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event);
FILE *next_fopen(const char *path, const char *mode);
