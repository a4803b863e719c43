/* What the image says about the sites of a PTX function. */
#include "base/util.h"
#include "splice/ptx_rewrite.h"

uint64_t ptx_code_hash(const struct ptx_module *module, const struct ptx_function *function)
{
    const char *end = ptx_end(ptx_statement_text(module, function->last_statement));

    return hash_bytes(HASH_SEED, function->keyword, end - function->keyword);
}

static struct source_line source_of(struct ptx_rewrite *rewrite, struct ptx_record *record,
                                    struct ptx_position position)
{
    const struct ptx_module *module = &rewrite->module;
    size_t index = 0;

    while (index < module->files.count && module->files.items[index].number != position.file)
        index++;
    if (!position.line || index == module->files.count)
        return (struct source_line){0};
    if (!rewrite->paths[index]) {
        struct ptx_text path = {0};

        ptx_write_path(&module->files.items[index], &path);
        if (!path.failed)
            rewrite->paths[index] = arena_strdup(&rewrite->image->arena, path.bytes.items);
        record->failed |= !rewrite->paths[index];
        vec_free(&path.bytes);
    }
    return (struct source_line){rewrite->paths[index], position.line};
}

uint32_t ptx_record_site(struct ptx_rewrite *rewrite, struct ptx_record *record,
                         const struct ptx_site *site)
{
    const struct ptx_walk *walk = &rewrite->walk;
    struct spliced_site kept = {.opcode = site->opcode,
                                .offset = rewrite->module.statements.items[walk->statement].line,
                                .shape = site->shape};
    struct site_source source = {source_of(rewrite, record, walk->innermost),
                                 source_of(rewrite, record, walk->outermost)};

    record->failed |= !vec_push(&record->sites, kept) || !vec_push(&record->sources, source);
    return record->sites.count - 1;
}

void ptx_record_uncovered(struct ptx_record *record, const char *opcode, const char *reason)
{
    vec_for_each (known, &record->uncovered) {
        if (known->opcode == opcode && known->reason == reason) {
            known->count++;
            return;
        }
    }
    record->failed |= !vec_push(&record->uncovered, (struct uncovered_sites){opcode, reason, 1});
}

static void *keep(struct ptx_rewrite *rewrite, struct ptx_record *record, const void *items,
                  size_t bytes)
{
    void *copy = bytes ? arena_copy(&rewrite->image->arena, items, bytes) : NULL;

    record->failed |= bytes && !copy;
    return copy;
}

#define KEEP(list) keep(rewrite, record, (list).items, (list).count * sizeof *(list).items)

bool ptx_record_finish(struct ptx_rewrite *rewrite, struct ptx_record *record,
                       const struct ptx_function *function, bool kernel_unknown)
{
    struct spliced_function kept = {
        .name = arena_printf(&rewrite->image->arena, "%.*s", PTX_SPAN(function->name)),
        .code_hash = ptx_code_hash(&rewrite->module, function),
        .sites = KEEP(record->sites),
        .sources = KEEP(record->sources),
        .site_count = record->sites.count,
        .filtered_count = record->filtered_count,
        .uncovered = KEEP(record->uncovered),
        .uncovered_count = record->uncovered.count,
        .kernel_unknown = kernel_unknown,
    };

    if (kept.site_count) {
        kept.base_slot = rewrite->slots_bytes;
        rewrite->slots_bytes += sizeof(uint32_t);
    }
    return kept.name && !record->failed && vec_push(&rewrite->records, kept);
}

void ptx_record_free(struct ptx_record *record)
{
    vec_free(&record->sites);
    vec_free(&record->sources);
    vec_free(&record->uncovered);
}
