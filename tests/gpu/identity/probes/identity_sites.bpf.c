#include "identity.h"

/* Every thread of the tests' kernels reads one word and writes it. */
SEC("gpu/mem/*")
int on_access(struct wbee_site_context *site)
{
    if (site->space != WBEE_GLOBAL || site->size != 4)
        return 0;
    return count(&seen, (struct sight){site->launch_id, site->stream, bpf_get_kernel_arg(0, 0),
                                       site->access == WBEE_WRITE});
}
