/* What would order a pair, in the runtime API's terms. */
#include <inttypes.h>

#include "report/race/finding.h"

struct party {
    const struct found_access *access;
    char name[48];   /* "the first kernel" */
    char stream[24]; /* as a program would write it */
};

static struct party describe(const struct found_pair *finding, int index)
{
    const struct found_access *access = &finding->accesses[index];
    bool is_alike = access->action == finding->accesses[!index].action;
    const char *rank = index ? "second " : "first ";
    struct party party = {.access = access};

    if (access->action == ACTION_HOST)
        snprintf(party.name, sizeof party.name, "the host's %s", access->writes ? "write" : "read");
    else
        snprintf(party.name, sizeof party.name, "the %s%s", is_alike ? rank : "",
                 action_noun(access->action));
    if (access->stream_role == STREAM_LEGACY)
        strcpy(party.stream, "cudaStreamLegacy");
    else if (access->stream_role == STREAM_PER_THREAD)
        strcpy(party.stream, "cudaStreamPerThread");
    else
        snprintf(party.stream, sizeof party.stream, "0x%" PRIx64, access->stream);
    return party;
}

/* Each thread has a per-thread stream of its own, and each GPU a legacy one. */
static bool share_stream(const struct found_access *a, const struct found_access *b)
{
    return a->stream_role == b->stream_role && a->stream == b->stream &&
           (a->device == b->device || a->device == RACE_HOST || b->device == RACE_HOST) &&
           (a->stream_role != STREAM_PER_THREAD || a->host_thread == b->host_thread);
}

static void place_call(FILE *out, const struct found_access *a, const struct found_access *b)
{
    if (a->stream_role == STREAM_PER_THREAD && a->action != ACTION_FREE && a->host_thread &&
        a->host_thread != b->host_thread)
        fprintf(
            out,
            " Each thread has its own cudaStreamPerThread, so the %s must be made in thread %u.",
            b->stream_role ? "record" : "call", a->host_thread);
}

static void order_threads(FILE *out, const struct party *first, const struct party *second)
{
    uint32_t earlier = first->access->host_thread, later = second->access->host_thread;

    if (second->access->is_after_a_wait && first->access->stream_role)
        fprintf(out,
                " Another thread had already synchronised. If it tells thread %u so by an atomic, "
                "a std::future, a std::latch or a pipe, the program is correct: those are not "
                "seen, so use --host-threads trusted.",
                later);
    else if (earlier && later && earlier != later)
        fprintf(out,
                " Thread %u must also follow thread %u by a mutex, a condition variable, a "
                "semaphore or a join: atomics and futexes are not seen. If the program orders "
                "its threads by those, use --host-threads trusted.",
                later, earlier);
}

static void order_streams(FILE *out, const struct party *first, const struct party *second)
{
    enum stream_role a = first->access->stream_role, b = second->access->stream_role;

    fprintf(out,
            "Call cudaEventRecord(event, %s) after %s and then cudaStreamWaitEvent(%s, event) "
            "before %s, or put both in one stream.",
            first->stream, first->name, second->stream, second->name);
    if ((a == STREAM_LEGACY && b == STREAM_NON_BLOCKING) ||
        (a == STREAM_NON_BLOCKING && b == STREAM_LEGACY))
        fputs(" The default stream does not order non-blocking streams.", out);
}

static void order_pair(FILE *out, const struct party *first, const struct party *second)
{
    const struct found_access *a = first->access, *b = second->access;

    if (a->action == ACTION_FREE)
        fprintf(out, "The memory is used after its free. Move the free behind %s, %s.",
                second->name, b->stream_role ? "in the same stream" : "on the same thread");
    else if (a->graph_node && b->graph_node && share_stream(a, b))
        fprintf(out,
                "Make node %u of the graph depend on node %u: with cudaGraphAddDependencies, or in "
                "a capture with an event that is recorded after %s and waited for before %s.",
                b->graph_node, a->graph_node, first->name, second->name);
    else if (a->stream_role && b->stream_role)
        order_streams(out, first, second);
    else if (a->stream_role)
        fprintf(out,
                "Before %s, call cudaStreamSynchronize(%s), or cudaEventSynchronize on an event "
                "that is recorded there after %s.",
                second->name, first->stream, first->name);
    else if (a->action == ACTION_HOST)
        fprintf(out, "Finish %s before %s is enqueued, or synchronise with %s first.", first->name,
                second->name, second->name);
    else
        fprintf(out, "Call cudaDeviceSynchronize between %s and %s.", first->name, second->name);
}

static void widen_atomics(FILE *out, const struct found_access *a, const struct found_access *b)
{
    bool is_one_gpu = a->device == b->device;

    if (a->scope && b->scope)
        fprintf(out, " If they are atomics that are meant to meet, both need %s scope, as %s has.",
                is_one_gpu ? "device" : "system", is_one_gpu ? "atomicAdd" : "atomicAdd_system");
}

static bool is_pytorchs(const struct found_access *access)
{
    const struct code_place *place = access->in_kernel ? &access->enqueued : &access->place;

    for (size_t i = 0; place->has_script && i < place->count; i++) {
        const char *library = place->frames[i]->library;

        if (library && !strncmp(path_last_part(library), "libtorch", strlen("libtorch")))
            return true;
    }
    return false;
}

static void translate_for_pytorch(FILE *out, const struct found_access *a,
                                  const struct found_access *b)
{
    if (!a->stream_role || a->action == ACTION_FREE || a->graph_node ||
        (!is_pytorchs(a) && !is_pytorchs(b)))
        return;
    fputs(b->stream_role ? " In PyTorch, that is later_stream.wait_stream(earlier_stream). If a "
                           "deleted tensor's memory was reused, call record_stream on that tensor."
                         : " In PyTorch, that is stream.synchronize() or event.synchronize().",
          out);
}

const char *finding_advise(struct arena *arena, const struct found_pair *finding)
{
    struct party first = describe(finding, 0), second = describe(finding, 1);
    char text[1024] = "";
    FILE *out = fmemopen(text, sizeof text - 1, "w");

    if (!out)
        return NULL;
    order_pair(out, &first, &second);
    place_call(out, first.access, second.access);
    translate_for_pytorch(out, first.access, second.access);
    order_threads(out, &first, &second);
    widen_atomics(out, first.access, second.access);
    fclose(out);
    return arena_strdup(arena, text);
}
