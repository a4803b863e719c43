/* A kernel's name of over 1,200 characters. */
#pragma once

#define JOIN(a, b) a##b
#define TWICE(a) JOIN(a, a)
#define LONG_NAME TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(long_name_)))))))

#define QUOTE(a) #a
#define TEXT_OF(a) QUOTE(a)
