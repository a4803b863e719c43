#include "staged.h"

#include <execinfo.h>

#include "abi/shared_sites.h"
#include "agent/agent.h"
#include "checker/footprints.h"
#include "checker/places.h"

struct agent agent;
struct checker checker;

static struct place places[MAX_PLACES];
static uint32_t last_place;
static struct race_timeline earlier, later;

static void require(bool holds)
{
    if (!holds)
        abort();
}

void agent_log(const char *format, ...)
{
    (void)format;
}

const struct place *place_get(uint32_t place)
{
    return &places[place];
}

bool places_overflowed(void)
{
    return false;
}

uint32_t places_count(void)
{
    return last_place + 1;
}

struct gpu_thread footprints_find_thread(uint64_t site, uint64_t note, uint64_t address)
{
    bool is_known = (uint32_t)site == SITE_WITH_LINE && note;

    return (struct gpu_thread){is_known, is_known, {1, 2, 3}, {address - STAGED_START, 0, 0}};
}

void staged_start(void)
{
    require(!trace_client_open(&agent.trace, getenv(TRACE_ENVIRONMENT_VARIABLE), NULL));
    agent.trace.shared->used_cuda = true;
    require(publish_start(&checker.options));
    checker.engine = race_engine_create(checker.options.history_bytes);
    require(checker.engine);
    checker.order = race_engine_order(checker.engine);
}

__attribute__((noinline)) uint32_t staged_place(void)
{
    void *frames[PLACE_FRAMES];
    int count = backtrace(frames, PLACE_FRAMES), first = 0;
    struct place place = {0};

    while (first < count && frames[first] != __builtin_return_address(0))
        first++;
    for (int i = first; i < count; i++)
        place.addresses[place.depth++] = (uintptr_t)frames[i] - 1;
    for (uint32_t known = 1; known <= last_place; known++)
        if (!memcmp(places[known].addresses, place.addresses, sizeof place.addresses))
            return known;
    places[++last_place] = place;
    publish_findings();
    return last_place;
}

static int add_record(enum shared_list list, const void *head, size_t head_size, const void *text,
                      size_t text_size)
{
    static uint8_t record[SHARED_RECORD_BYTES];

    memcpy(record, head, head_size);
    memcpy(record + head_size, text, text_size);
    int index = shared_list_add(agent.trace.shared, list, record, head_size + text_size);

    require(index >= 0);
    return index;
}

#define OPCODE_TEXT "\0STG\0"
#define SOURCE_TEXT "/src/app/scale.cu\0"
#define HELPER_TEXT "/src/app/helper.cuh\0"
#define HEADER_TEXT \
    "/usr/local/cuda/bin/../targets/x86_64-linux/include/device_atomic_functions.hpp"

static void list_sites(const char *name)
{
    enum {
        OPCODE = 1,
        SOURCE = sizeof OPCODE_TEXT - 1,
        HELPER = SOURCE + sizeof SOURCE_TEXT - 1,
        HEADER = HELPER + sizeof HELPER_TEXT - 1,
    };
    static const char text[] = OPCODE_TEXT SOURCE_TEXT HELPER_TEXT HEADER_TEXT;
    uint16_t shape = site_shape_number((struct site_shape){
        .site_class = SITE_MEMORY, .space = SITE_GLOBAL, .access = SITE_WRITE, .size = 4});
    struct {
        uint32_t first_id, count;
        struct shared_site sites[STAGED_SITES];
    } run = {1,
             STAGED_SITES,
             {{0x50, 7, 0, shape, OPCODE, SOURCE, 0},
              {0x60, 107, 8, shape, OPCODE, HEADER, SOURCE},
              {0x70, 0, 0, shape, OPCODE, 0, 0},
              {0x80, 3, 9, shape, OPCODE, HELPER, SOURCE}}};

    add_record(SHARED_FUNCTIONS, &(struct shared_function){.site_count = STAGED_SITES},
               sizeof(struct shared_function), name, strlen(name) + 1);
    add_record(SHARED_SITES, &run, sizeof run, text, sizeof text);
}

uint32_t staged_kernel(const char *name)
{
    char text[256] = "";

    memcpy(text, name, strnlen(name, sizeof text - 2));
    list_sites(name);
    return 1 + add_record(SHARED_PROBED, &(struct shared_kernel){.matched = 1},
                          sizeof(struct shared_kernel), text, strlen(text) + 2);
}

static void touch(struct race_timeline *timeline, const struct staged_access *access,
                  uint64_t address)
{
    bool on_host =
        access->note.action == ACTION_HOST || access->note.action == ACTION_HOST_FUNCTION;
    struct race_origin origin = {note_keep(&access->note), .device = on_host ? RACE_HOST : 0};
    struct race_step *step = race_step_open(checker.order, timeline, origin);
    struct race_box box = {address, STAGED_ACCESS_BYTES, .rows = 1, .slices = 1};
    uint64_t site = access->site ? access->site : access->note.place;
    struct race_bytes bytes = {0};

    require(step && !race_bytes_from_box(&bytes, box, NULL));
    race_engine_report(checker.engine, step,
                       (struct race_access){site, access->writes, access->scope}, &bytes);
    race_step_close(checker.order, step);
    race_bytes_free(&bytes);
}

void staged_pair(struct staged_access first, struct staged_access second, enum race_strength order,
                 enum race_memory_kind kind, struct note allocation)
{
    struct race_region region = {STAGED_START, STAGED_SIZE, kind, note_keep(&allocation)};

    require(!race_engine_allocate(checker.engine, region, NULL));
    touch(&earlier, &first, STAGED_START + STAGED_OFFSET);
    if (order != RACE_UNORDERED)
        race_order_join(checker.order, &later.clock, &earlier.clock, order);
    touch(&later, &second, STAGED_START + STAGED_OFFSET);
    require(!race_engine_free(checker.engine, STAGED_START, NULL));
    publish_findings();
}

void staged_stray_access(void)
{
    touch(&earlier, &(struct staged_access){0}, STAGED_START + STAGED_SIZE);
    publish_findings();
}
