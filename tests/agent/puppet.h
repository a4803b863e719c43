/* What puppet.c can be told to do. */
#pragma once

enum puppet_order {
    ORDER_LAUNCH = 'l', /* in a new context if it has none, and wait for the kernel */
    ORDER_END_CONTEXT = 'r',
    ORDER_BEGIN_CAPTURE = 'b',
    ORDER_END_CAPTURE = 'e', /* which must be unharmed */
    ORDER_HANG = 'h',        /* launch a kernel that never ends */
    ORDER_FAULT = 'x',
    ORDER_FORK = 'f',
    ORDER_EXEC = 'c',
};
