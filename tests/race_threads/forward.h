#pragma once

/* Calls the function, as the runtime calls a stream's callback. */
__attribute__((visibility("default"))) void forward_callback(void *function);
