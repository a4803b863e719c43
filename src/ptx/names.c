#include "ptx/names.h"

#include "base/util.h"

enum { FIRST_BUCKETS = 256, MAX_DIGITS = 10 };

static uint32_t *bucket_of(const struct ptx_names *names, struct ptx_span text)
{
    uint64_t hash = hash_bytes(HASH_SEED, text.at, text.length);

    return &names->buckets.items[(hash ^ hash >> 32) & (names->buckets.count - 1)];
}

static void link_entry(struct ptx_names *names, size_t index)
{
    struct ptx_name *entry = &names->entries.items[index];
    uint32_t *bucket = bucket_of(names, entry->text);

    entry->previous = *bucket;
    *bucket = index + 1;
}

static bool grow(struct ptx_names *names)
{
    size_t count = max_u64(names->buckets.count, FIRST_BUCKETS);

    if (!vec_extend(&names->buckets, count))
        return false;
    memset(names->buckets.items, 0, names->buckets.count * sizeof *names->buckets.items);
    for (size_t i = 0; i < names->entries.count; i++)
        link_entry(names, i);
    return true;
}

bool ptx_names_add(struct ptx_names *names, struct ptx_span text, uint32_t value)
{
    if (names->entries.count == names->buckets.count && !grow(names))
        return false;
    if (!vec_push(&names->entries, (struct ptx_name){.text = text, .value = value}))
        return false;
    link_entry(names, names->entries.count - 1);
    return true;
}

void ptx_names_keep(struct ptx_names *names, size_t count)
{
    while (names->entries.count > count) {
        const struct ptx_name *last = &names->entries.items[--names->entries.count];

        *bucket_of(names, last->text) = last->previous;
    }
}

static struct ptx_name *find_from(const struct ptx_names *names, uint32_t at, struct ptx_span text)
{
    for (; at; at = names->entries.items[at - 1].previous) {
        if (ptx_same(names->entries.items[at - 1].text, text))
            return &names->entries.items[at - 1];
    }
    return NULL;
}

struct ptx_name *ptx_names_find(const struct ptx_names *names, struct ptx_span text)
{
    return names->entries.count ? find_from(names, *bucket_of(names, text), text) : NULL;
}

void ptx_names_free(struct ptx_names *names)
{
    vec_free(&names->entries);
    vec_free(&names->buckets);
}

const struct ptx_variable *ptx_find_variable(const struct ptx_module *module,
                                             const struct ptx_names *names, struct ptx_span text)
{
    const struct ptx_name *best = NULL;
    uint64_t number = 0, scale = 1;

    for (unsigned digits = 0; digits <= MAX_DIGITS && text.length; digits++, scale *= 10) {
        const struct ptx_name *entry = ptx_names_find(names, text);

        for (; entry; entry = find_from(names, entry->previous, text)) {
            uint32_t range = module->variables.items[entry->value].range;

            if (digits ? number < range : !range)
                break;
        }
        if (entry && (!best || entry > best))
            best = entry;

        char last = text.at[--text.length];

        if (last < '0' || last > '9')
            break;
        number += (last - '0') * scale;
    }
    return best ? &module->variables.items[best->value] : NULL;
}
