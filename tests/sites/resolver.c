/* resolver PID: prints every site of a running trace through libwarpbee. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <warpbee/warpbee.h>

int main(int argc, char **argv)
{
    struct wbee_site site = {.size = sizeof site};
    struct wbee_trace *trace;
    int status;

    if (argc != 2 || wbee_trace_open(strtol(argv[1], NULL, 10), &trace))
        return 1;
    for (uint32_t id = 1; !(status = wbee_trace_get_site(trace, id, &site)); id++)
        printf("%s %s %s %u %s:%u\n", site.demangled, site.space, site.access, site.access_size,
               site.file, site.line);
    puts(wbee_last_error());
    wbee_trace_close(trace);
    return status != -ENOENT;
}
