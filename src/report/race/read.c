/* Turns the checker's records into findings. Nothing read from shared memory is trusted. */
#include "report/race/finding.h"
#include "report/race/stacks.h"

enum { PER_THREAD_STREAM_HANDLE = 2 };

struct reading {
    struct report *report;
    struct stack_reader *stacks;
    struct code_name *kernel_names, *function_names; /* by index; made at first use */
    bool damaged;
};

static bool note_is_sound(const struct shared_race_note *note)
{
    return note->action < ACTIONS && note->stream_kind <= RACE_NON_BLOCKING &&
           memchr(note->call, '\0', sizeof note->call);
}

static bool record_is_sound(const struct shared_race_finding *record, int size)
{
    if (size <= (int)sizeof *record || record->variable[size - sizeof *record - 1])
        return false;
    for (int i = 0; i < 2; i++)
        if (!note_is_sound(&record->actors[i].note) || record->actors[i].scope > RACE_SYSTEM_SCOPE)
            return false;
    return note_is_sound(&record->allocation) && record->strength < RACE_GUARANTEED &&
           record->memory_kind <= RACE_PAGEABLE;
}

static struct code_place read_place(struct reading *reading, uint32_t stack,
                                    const struct code_name *kernel)
{
    struct code_place place;

    reading->damaged |= !stack_reader_get(reading->stacks, stack, &place);
    code_place_find_headline(&place, kernel);
    return place;
}

static const char *read_call(struct reading *reading, const struct shared_race_note *note)
{
    return *note->call ? arena_strdup(&reading->report->arena, note->call) : NULL;
}

static struct code_name name_once(struct reading *reading, struct code_name *kept,
                                  const char *mangled)
{
    if (!kept->mangled)
        *kept = code_name_make(reading->report, mangled);
    return *kept;
}

/* The kernels with ids come first, in their order. */
static struct code_name name_kernel(struct reading *reading, uint32_t id)
{
    const struct report *report = reading->report;

    if (!id || id > report->kernels.count || report->kernels.items[id - 1].id != id)
        return (struct code_name){0};
    return name_once(reading, &reading->kernel_names[id - 1], report->kernels.items[id - 1].name);
}

static void read_instruction(struct reading *reading, uint32_t id, struct found_access *access)
{
    struct report *report = reading->report;
    struct traced_site site;
    struct {
        struct code_frame frames[2], *pointers[2];
    } * room;

    if (!site_table_find(&report->sites, id, &site))
        return;
    room = arena_alloc(&report->arena, 1, sizeof *room);
    report->out_of_memory |= !room;
    if (!room)
        return;
    size_t function = site.function - report->sites.functions.items;
    struct source_line lines[] = {site.source.innermost, site.source.outermost};

    access->place = (struct code_place){room->pointers, .count = lines[1].file ? 2 : 1};
    for (size_t i = 0; i < access->place.count; i++) {
        room->pointers[i] = &room->frames[i];
        room->frames[i] = (struct code_frame){
            .function = name_once(reading, &reading->function_names[function], site.function->name),
            .file = lines[i].file,
            .line = lines[i].line,
            .offset = site.site.offset,
            .is_inlined = i + 1 < access->place.count,
        };
        code_frame_finish(report, &room->frames[i]);
    }
    code_place_find_headline(&access->place, NULL);
    access->opcode = site.is_described ? site.site.opcode : NULL;
    access->through_ptx = site.function->through_ptx;
}

static enum stream_role find_stream_role(const struct shared_race_note *note)
{
    if (!note->in_stream)
        return STREAM_NONE;
    if (note->stream_kind == RACE_LEGACY)
        return STREAM_LEGACY;
    if (note->stream == PER_THREAD_STREAM_HANDLE)
        return STREAM_PER_THREAD;
    return note->stream_kind == RACE_BLOCKING ? STREAM_BLOCKING : STREAM_NON_BLOCKING;
}

static struct found_access read_access(struct reading *reading,
                                       const struct shared_race_actor *actor)
{
    const struct shared_race_note *note = &actor->note;
    struct found_access access = {
        .action = actor->in_kernel ? ACTION_KERNEL : note->action,
        .writes = actor->writes,
        .scope = actor->scope,
        .call = read_call(reading, note),
        .has_block = actor->has_block,
        .has_thread = actor->has_thread,
        .device = actor->device < 0 ? RACE_HOST : actor->device,
        .stream_role = find_stream_role(note),
        .stream = note->stream,
        .graph_node = note->graph_node,
        .is_after_a_wait = note->is_after_a_wait,
        .host_thread = note->thread,
    };

    /* Past its limit, a note says nothing. */
    if (access.action == ACTION_UNKNOWN && access.device == RACE_HOST)
        access.action = ACTION_HOST;
    access.in_kernel = access.action == ACTION_KERNEL;
    memcpy(access.block, actor->block, sizeof access.block);
    memcpy(access.thread, actor->thread, sizeof access.thread);
    if (access.in_kernel) {
        access.kernel = name_kernel(reading, note->kernel_id ? note->kernel_id : actor->kernel_id);
        read_instruction(reading, actor->site_id, &access);
    } else {
        access.place = read_place(reading, actor->stack ? actor->stack : note->stack, NULL);
    }
    if (access.in_kernel || access.action == ACTION_HOST_FUNCTION)
        access.enqueued = read_place(reading, note->stack, &access.kernel);
    return access;
}

static struct found_pair read_finding(struct reading *reading,
                                      const struct shared_race_finding *record, uint64_t count)
{
    struct found_pair finding = {
        .allocation = {.kind = record->memory_kind,
                       .start = record->start,
                       .size = record->size,
                       .variable = code_name_make(reading->report, record->variable),
                       .call = read_call(reading, &record->allocation),
                       .place = read_place(reading, record->allocation.stack, NULL)},
        .address = record->address,
        .count = max_u64(count, 1),
        .process = record->process,
        .is_race = record->strength == RACE_UNORDERED,
    };

    /* No call makes a variable: that place is only where it was first seen. */
    if (finding.allocation.variable.mangled && !finding.allocation.call)
        finding.allocation.place = (struct code_place){0};
    for (int i = 0; i < 2; i++)
        finding.accesses[i] = read_access(reading, &record->actors[i]);
    return finding;
}

bool findings_read(struct report *report, const struct shared_memory *shared,
                   struct finding_list *out)
{
    struct reading reading = {
        report,
        stack_reader_new(report, shared),
        calloc(report->kernels.count + 1, sizeof(struct code_name)),
        calloc(report->sites.functions.count + 1, sizeof(struct code_name)),
        .damaged = false,
    };
    struct shared_race_finding *record = malloc(SHARED_RECORD_BYTES);

    report->out_of_memory |=
        !reading.stacks || !reading.kernel_names || !reading.function_names || !record;
    for (uint32_t i = 0; !report->out_of_memory; i++) {
        int size = shared_list_read(shared, SHARED_RACE_FINDINGS, i, record);

        if (size == -ENOENT)
            break;
        /* Going on could mean reading 65,536 scribbled records of the largest size. */
        if (!record_is_sound(record, size)) {
            reading.damaged = true;
            break;
        }
        if (!vec_push(&out->all, read_finding(&reading, record, shared->race.finding_counts[i])))
            report->out_of_memory = true;
    }
    free(record);
    free(reading.function_names);
    free(reading.kernel_names);
    stack_reader_free(reading.stacks);
    return !reading.damaged;
}
