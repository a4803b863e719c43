/* event-sender CUBIN KERNEL [NAME=NUMBER...] launches a kernel of kernels.cu. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver/driver.h"

static int argument_count;
static char **arguments;
static struct driver driver;
static struct error error;

static unsigned setting(const char *name, unsigned otherwise)
{
    size_t length = strlen(name);

    for (int i = 3; i < argument_count; i++)
        if (!strncmp(arguments[i], name, length) && arguments[i][length] == '=')
            return strtoul(arguments[i] + length + 1, NULL, 10);
    return otherwise;
}

static void check(int status)
{
    if (status) {
        fprintf(stderr, "event-sender: %s\n", error.text);
        exit(2);
    }
}

#define CALL(function, ...) \
    check(driver_check(&driver, driver.function(__VA_ARGS__), #function, &error))

/* Each context and process has threads of its own, which count on from launch to launch. */
static void send_in_a_context(const struct bytes *cubin, unsigned number)
{
    unsigned blocks = setting("blocks", 1), block = setting("block", 32);
    unsigned count = setting("count", 1), thread = number * blocks * block;
    cu_module module;
    cu_function function;

    check(driver_enter_device(&driver, 0, &error));
    CALL(module_load_data, &module, cubin->data);
    CALL(module_get_function, &function, module, arguments[2]);
    for (unsigned i = 0, sequence = 0; i < setting("launches", 1); i++, sequence += count) {
        CALL(launch_kernel, function, blocks, 1, 1, block, 1, 1, 0, NULL,
             (void *[]){&count, &thread, &sequence}, NULL);
        if (setting("pause_ms", 0)) {
            CALL(stream_synchronize, NULL);
            usleep(setting("pause_ms", 0) * 1000);
        }
    }
}

/* The last context is left to the end of the process, with its kernels running. */
static void send_in_a_process(unsigned number)
{
    unsigned contexts = setting("contexts", 1);
    static struct bytes cubin;

    check(file_read(arguments[1], 1 << 20, &cubin, &error));
    check(driver_open(&driver, &error));
    for (unsigned i = 0; i < contexts; i++) {
        if (i)
            driver_leave_device(&driver, 0);
        send_in_a_context(&cubin, number * contexts + i);
    }
}

int main(int argc, char **argv)
{
    int status, failed = 0;

    argument_count = argc;
    arguments = argv;
    check(argc < 3 ? error_set(&error, EINVAL, "give a cubin and a kernel") : 0);
    for (unsigned i = 1; i < setting("processes", 1); i++)
        if (!fork()) {
            send_in_a_process(i);
            return 0;
        }
    send_in_a_process(0);
    while (wait(&status) > 0)
        failed |= status;
    return failed != 0;
}
