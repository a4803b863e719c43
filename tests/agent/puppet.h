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

    /* Only as the first order. */
    ORDER_PAIR = 'p',          /* launch a kernel while one that is not probed waits for it */
    ORDER_RACING_PAIR = 'q',   /* the one that waits is another thread's, and comes midway */
    ORDER_RACING_RESET = 's',  /* another thread resets the GPU midway through a launch */
    ORDER_RACING_UNLOAD = 'u', /* or unloads the kernel's library */
};
