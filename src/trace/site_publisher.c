/* An id follows from a record's place in a list, so nothing is reserved that a dying process could
 * take with it. Every process publishes all that it needs, and the lists drop the repeats. */
#include "trace/site_publisher.h"

#include <string.h>

enum { MAX_TEXT_BYTES = 4096, TEXTS_OF_A_SITE = 3, REMEMBERED_TEXTS = 64 };

struct run_writer {
    struct shared_site_run *run; /* SHARED_RECORD_BYTES of room */
    char text[SHARED_RUN_TEXT_BYTES];
    size_t text_bytes;
    uint16_t remembered[REMEMBERED_TEXTS]; /* the first texts of the run */
    size_t remembered_count;
};

static struct site_source source_at(const struct site_source *sources, uint32_t index)
{
    return sources ? sources[index] : (struct site_source){0};
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return text ? hash_bytes(hash, text, strlen(text) + 1) : hash;
}

static uint64_t hash_line(uint64_t hash, struct source_line line)
{
    return hash_bytes(hash_text(hash, line.file), &line.line, sizeof line.line);
}

/* The same code may come from two files, or be probed in two ways for two sets of callers. */
static uint64_t hash_sites(const struct spliced_function *function,
                           const struct site_source *sources)
{
    uint64_t hash = HASH_SEED;

    for (uint32_t i = 0; i < function->site_count; i++) {
        const struct spliced_site *site = &function->sites[i];

        hash = hash_bytes(hash_text(hash, site->opcode), &site->offset, sizeof site->offset);
        hash = hash_bytes(hash, &site->shape, sizeof site->shape);
        if (sources)
            hash = hash_line(hash_line(hash, sources[i].innermost), sources[i].outermost);
    }
    return hash;
}

static uint32_t find_base(struct site_publisher *publisher, const struct shared_memory *shared,
                          uint32_t index, struct shared_function *record)
{
    while (publisher->bases.count <= index) {
        int size = shared_list_read(shared, SHARED_FUNCTIONS, publisher->bases.count, record);

        if (size <= (int)sizeof *record ||
            publisher->site_count + record->site_count >= SITE_UNLISTED_ID ||
            !vec_push(&publisher->bases, publisher->site_count + 1))
            return SITE_UNLISTED_ID;
        publisher->site_count += record->site_count;
    }
    return publisher->bases.items[index];
}

static int list_function(struct shared_memory *shared, const struct spliced_function *function,
                         const struct site_source *sources, bool through_ptx,
                         struct shared_function *record)
{
    size_t length = strnlen(function->name, SHARED_FUNCTION_NAME_BYTES);

    *record = (struct shared_function){function->code_hash, hash_sites(function, sources),
                                       function->site_count, through_ptx};
    memcpy(record->name, function->name, length);
    record->name[length] = '\0';
    return shared_list_add(shared, SHARED_FUNCTIONS, record, sizeof *record + length + 1);
}

static uint16_t add_text(struct run_writer *writer, const char *text)
{
    size_t at = writer->text_bytes;

    if (!text)
        return 0;
    for (size_t i = 0; i < writer->remembered_count; i++)
        if (!strncmp(writer->text + writer->remembered[i], text, MAX_TEXT_BYTES))
            return writer->remembered[i];
    size_t length = strnlen(text, MAX_TEXT_BYTES);

    memcpy(writer->text + at, text, length);
    writer->text[at + length] = '\0';
    writer->text_bytes += length + 1;
    if (writer->remembered_count < REMEMBERED_TEXTS)
        writer->remembered[writer->remembered_count++] = at;
    return at;
}

static bool has_room(const struct run_writer *writer)
{
    return writer->run->count < SHARED_RUN_SITES &&
           writer->text_bytes <= sizeof writer->text - TEXTS_OF_A_SITE * (MAX_TEXT_BYTES + 1ul);
}

static void add_site(struct run_writer *writer, const struct spliced_site *site,
                     struct site_source source)
{
    struct shared_site *out = &writer->run->sites[writer->run->count++];

    *out = (struct shared_site){site->offset, source.innermost.line, source.outermost.line,
                                .shape = site_shape_number(site->shape)};
    out->opcode = add_text(writer, site->opcode);
    out->file = add_text(writer, source.innermost.file);
    out->outermost_file = add_text(writer, source.outermost.file);
}

static void describe_sites(struct run_writer *writer, struct shared_memory *shared,
                           const struct spliced_function *function,
                           const struct site_source *sources, uint32_t base)
{
    struct shared_site_run *run = writer->run;

    for (uint32_t i = 0; i < function->site_count;) {
        if (shared->heap_used > SHARED_RUNS_HEAP_BYTES) {
            shared->overflowed[SHARED_SITES] = true;
            return;
        }
        *run = (struct shared_site_run){.first_id = base + i};
        writer->text[0] = '\0';
        writer->text_bytes = 1;
        writer->remembered_count = 0;
        for (; i < function->site_count && has_room(writer); i++)
            add_site(writer, &function->sites[i], source_at(sources, i));
        size_t size = sizeof *run + run->count * sizeof *run->sites;

        memcpy((char *)run + size, writer->text, writer->text_bytes);
        shared_list_add(shared, SHARED_SITES, run, size + writer->text_bytes);
    }
}

uint32_t site_publisher_add(struct site_publisher *publisher, struct shared_memory *shared,
                            const struct spliced_function *function,
                            const struct site_source *sources, bool through_ptx)
{
    struct run_writer *writer = malloc(sizeof *writer);
    void *record = malloc(SHARED_RECORD_BYTES);
    uint32_t base = SITE_UNLISTED_ID;

    if (writer && record) {
        int index = list_function(shared, function, sources, through_ptx, record);

        writer->run = record;
        if (index >= 0)
            base = find_base(publisher, shared, index, record);
    }
    if (base == SITE_UNLISTED_ID)
        shared->overflowed[SHARED_FUNCTIONS] = true;
    else
        describe_sites(writer, shared, function, sources, base);
    free(record);
    free(writer);
    return base;
}

void site_publisher_free(struct site_publisher *publisher)
{
    vec_free(&publisher->bases);
    publisher->site_count = 0;
}

void site_coverage_publish(struct shared_memory *shared, uint32_t kernel_id,
                           const struct site_coverage *coverage)
{
    size_t size = sizeof(struct shared_coverage);

    for (size_t i = 0; coverage && i < coverage->uncovered_count; i++)
        size += sizeof(uint32_t) + strlen(coverage->uncovered[i].opcode) +
                strlen(coverage->uncovered[i].reason) + 2;
    struct shared_coverage *record = coverage ? malloc(size) : NULL;

    if (!record) {
        shared->overflowed[SHARED_COVERAGE] = true;
        return;
    }
    *record =
        (struct shared_coverage){kernel_id,          coverage->placed,   coverage->probed,
                                 coverage->filtered, coverage->spilling, coverage->without_kernel};
    char *at = record->uncovered;

    for (size_t i = 0; i < coverage->uncovered_count; i++) {
        const struct uncovered_sites *sites = &coverage->uncovered[i];

        at = mempcpy(at, &sites->count, sizeof sites->count);
        at = stpcpy(at, sites->opcode) + 1;
        at = stpcpy(at, sites->reason) + 1;
    }
    shared_list_add(shared, SHARED_COVERAGE, record, size);
    free(record);
}
