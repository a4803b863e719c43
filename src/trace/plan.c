/* The encoding is a row of chunks: an 8-byte size, the bytes, and padding to a multiple of 8.
 * A structure is one chunk with its pointers cleared; what they pointed to follows. */
#include "trace/plan.h"

#include <string.h>

#include "base/util.h"
#include "base/vec.h"

enum { CHUNK_ALIGNMENT = 8, CELL_BYTES = 4 };

struct plan_counts {
    uint32_t probes, host_probes, backend;
};

struct writer {
    VEC(uint8_t) bytes;
    bool failed;
};

struct reader {
    const uint8_t *data;
    size_t size, at;
    bool failed;
};

static size_t cell_count(const struct map *map)
{
    return round_up(map->value_size, CELL_BYTES) / CELL_BYTES;
}

/* NULL is written as an empty chunk. */
static void put(struct writer *writer, const void *data, uint64_t size)
{
    if (!data)
        size = 0;
    uint8_t *room = vec_extend(&writer->bytes, sizeof size + round_up(size, CHUNK_ALIGNMENT));

    if (!room) {
        writer->failed = true;
        return;
    }
    memcpy(room, &size, sizeof size);
    if (size)
        memcpy(room + sizeof size, data, size);
}

static void put_text(struct writer *writer, const char *text)
{
    put(writer, text, text ? strlen(text) + 1 : 0);
}

static void put_program(struct writer *writer, const struct ir_program *program)
{
    struct ir_program plain = *program;

    plain.insns = NULL;
    put(writer, &plain, sizeof plain);
    put(writer, program->insns, program->insn_count * sizeof *program->insns);
}

static void put_probe(struct writer *writer, const struct splice_probe *probe)
{
    struct splice_probe plain = *probe;

    plain.patterns = plain.name = plain.file = NULL;
    plain.program = (struct ir_program){0};
    plain.variants = (struct ir_variants){.count = probe->variants.count};
    put(writer, &plain, sizeof plain);
    put_text(writer, probe->patterns);
    put_text(writer, probe->name);
    put_text(writer, probe->file);
    put_program(writer, &probe->program);
    put(writer, probe->variants.of_shape, SITE_SHAPES * sizeof *probe->variants.of_shape);
    for (uint32_t i = 0; i < probe->variants.count; i++)
        put_program(writer, &probe->variants.programs[i]);
}

static void put_host_probe(struct writer *writer, const struct probe *probe)
{
    struct probe plain = *probe;

    plain.name = plain.section = plain.patterns = NULL;
    plain.program = (struct ebpf_program){.slot_count = probe->program.slot_count};
    put(writer, &plain, sizeof plain);
    put_text(writer, probe->name);
    put_text(writer, probe->section);
    put_text(writer, probe->patterns);
    put(writer, probe->program.slots, probe->program.slot_count * sizeof(struct ebpf_slot));
}

static void put_map(struct writer *writer, const struct map *map)
{
    struct map plain = *map;

    plain.initial = plain.cells = NULL;
    put(writer, &plain, sizeof plain);
    put(writer, map->initial, map_bytes(map));
    put(writer, map->cells, cell_count(map));
}

int plan_encode(const struct trace_plan *plan, struct bytes *out, struct error *error)
{
    const struct map_set *maps = plan->maps;
    struct plan_counts counts = {plan->probe_count, plan->host_probe_count, plan->backend};
    struct map_set plain = *maps;
    struct writer writer = {0};

    if (plan->probe_count > SPLICE_MAX_PROBES || plan->host_probe_count > SPLICE_MAX_PROBES)
        return error_set(error, E2BIG, "more than %d probes", SPLICE_MAX_PROBES);
    put(&writer, &counts, sizeof counts);
    put(&writer, &plan->window, sizeof plan->window);
    plain.maps = NULL;
    put(&writer, &plain, sizeof plain);
    put_text(&writer, plan->only);
    put(&writer, plan->description, plan->description_bytes);
    for (size_t i = 0; i < plan->host_probe_count; i++)
        put_host_probe(&writer, &plan->host_probes[i]);
    for (size_t i = 0; i < plan->probe_count; i++)
        put_probe(&writer, &plan->probes[i]);
    for (size_t i = 0; i < maps->count; i++)
        put_map(&writer, &maps->maps[i]);
    if (writer.failed) {
        vec_free(&writer.bytes);
        return error_no_memory(error);
    }
    *out = (struct bytes){writer.bytes.items, writer.bytes.count};
    return 0;
}

static const void *take_any(struct reader *reader, uint64_t *size)
{
    size_t start = reader->at + sizeof *size;

    *size = 0;
    if (start <= reader->size)
        memcpy(size, reader->data + reader->at, sizeof *size);
    if (!range_fits(start, *size, reader->size)) {
        reader->failed = true;
        return NULL;
    }
    reader->at = start + round_up(*size, CHUNK_ALIGNMENT);
    return *size ? reader->data + start : NULL;
}

/* A chunk of the given size, or NULL for an empty one. */
static const void *take(struct reader *reader, uint64_t expected)
{
    uint64_t size;
    const void *data = take_any(reader, &size);

    reader->failed |= data && size != expected;
    return reader->failed ? NULL : data;
}

static void take_struct(struct reader *reader, void *out, size_t size)
{
    const void *data = take(reader, size);

    if (data)
        memcpy(out, data, size);
    else
        reader->failed = true;
}

static const char *take_text(struct reader *reader)
{
    uint64_t size;
    const char *text = take_any(reader, &size);

    reader->failed |= text && text[size - 1];
    return text;
}

static void take_program(struct reader *reader, struct ir_program *program)
{
    take_struct(reader, program, sizeof *program);
    program->insns = (struct ir_insn *)take(reader, program->insn_count * sizeof(struct ir_insn));
    reader->failed |= program->insn_count && !program->insns;
}

static void take_variants(struct reader *reader, struct arena *arena, struct ir_variants *variants)
{
    variants->of_shape = (uint16_t *)take(reader, SITE_SHAPES * sizeof *variants->of_shape);
    variants->programs = NULL;
    if (!variants->count)
        return;
    if (variants->of_shape && variants->count <= SITE_SHAPES)
        variants->programs = arena_alloc(arena, variants->count, sizeof *variants->programs);
    reader->failed |= !variants->programs;
    for (unsigned number = 0; !reader->failed && number < SITE_SHAPES; number++)
        reader->failed = variants->of_shape[number] > variants->count;
    for (uint32_t i = 0; !reader->failed && i < variants->count; i++)
        take_program(reader, &variants->programs[i]);
}

static void take_probe(struct reader *reader, struct arena *arena, struct splice_probe *probe)
{
    take_struct(reader, probe, sizeof *probe);
    probe->patterns = take_text(reader);
    probe->name = take_text(reader);
    probe->file = take_text(reader);
    take_program(reader, &probe->program);
    take_variants(reader, arena, &probe->variants);
}

static void take_host_probe(struct reader *reader, struct probe *probe)
{
    struct ebpf_program *program = &probe->program;

    take_struct(reader, probe, sizeof *probe);
    probe->name = take_text(reader);
    probe->section = take_text(reader);
    probe->patterns = take_text(reader);
    program->slots = take(reader, program->slot_count * sizeof(struct ebpf_slot));
    reader->failed |= !program->slots;
}

static void take_map(struct reader *reader, struct map *map)
{
    take_struct(reader, map, sizeof *map);
    map->initial = take(reader, map_bytes(map));
    map->cells = take(reader, cell_count(map));
}

int plan_decode(const uint8_t *data, size_t size, struct arena *arena, struct trace_plan *out,
                struct error *error)
{
    struct reader reader = {.data = data, .size = size};
    struct plan_counts counts = {0};
    struct window_rules window = {0};
    struct splice_probe *probes = arena_alloc(arena, SPLICE_MAX_PROBES, sizeof *probes);
    struct probe *host_probes = arena_alloc(arena, SPLICE_MAX_PROBES, sizeof *host_probes);
    struct map *maps = arena_alloc(arena, MAX_MAPS, sizeof *maps);
    struct map_set *set = arena_alloc(arena, 1, sizeof *set);

    if (!probes || !host_probes || !maps || !set)
        return error_no_memory(error);
    take_struct(&reader, &counts, sizeof counts);
    take_struct(&reader, &window, sizeof window);
    take_struct(&reader, set, sizeof *set);
    set->maps = maps;
    reader.failed |= counts.probes > SPLICE_MAX_PROBES || counts.host_probes > SPLICE_MAX_PROBES ||
                     set->count > MAX_MAPS || counts.backend > BACKEND_PTX;
    *out = (struct trace_plan){.probes = probes,
                               .probe_count = counts.probes,
                               .only = take_text(&reader),
                               .maps = set,
                               .host_probes = host_probes,
                               .host_probe_count = counts.host_probes,
                               .backend = counts.backend,
                               .window = window};
    out->description = take_any(&reader, &out->description_bytes);
    for (size_t i = 0; !reader.failed && i < counts.host_probes; i++)
        take_host_probe(&reader, &host_probes[i]);
    for (size_t i = 0; !reader.failed && i < counts.probes; i++)
        take_probe(&reader, arena, &probes[i]);
    for (size_t i = 0; !reader.failed && i < set->count; i++)
        take_map(&reader, &maps[i]);
    if (reader.failed || reader.at != size)
        return error_set(error, EILSEQ, "the plan in shared memory is damaged");
    return 0;
}
