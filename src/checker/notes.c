#include "checker/notes.h"

#include "base/arena.h"
#include "base/util.h"

enum { INDEX_SLOTS = 2 * MAX_NOTES };

static const struct note nothing;
static struct arena arena;
static VEC(const struct note *) notes; /* note 1 is the first */
static uint32_t index_slots[INDEX_SLOTS];

/* Every field but the variable's name. */
struct note_key {
    uint64_t words[10];
};

static struct note_key key_of(const struct note *note)
{
    return (struct note_key){{note->action, (uintptr_t)note->call, note->place, note->kernel_id,
                              note->graph_node, note->thread, note->in_stream, note->stream_kind,
                              note->stream, note->is_after_a_wait}};
}

static const char *variable_of(const struct note *note)
{
    return note->variable ? note->variable : "";
}

static bool are_equal(const struct note *a, const struct note *b)
{
    struct note_key keys[] = {key_of(a), key_of(b)};

    return !memcmp(&keys[0], &keys[1], sizeof *keys) && !strcmp(variable_of(a), variable_of(b));
}

static uint32_t add(const struct note *note)
{
    struct note *copy = notes.count < MAX_NOTES ? arena_alloc(&arena, 1, sizeof *copy) : NULL;

    if (!copy)
        return 0;
    *copy = *note;
    if (note->variable)
        copy->variable = arena_strdup(&arena, note->variable);
    return vec_push(&notes, copy) ? notes.count : 0;
}

uint32_t note_keep(const struct note *note)
{
    struct note_key key = key_of(note);
    const char *variable = variable_of(note);
    uint64_t slot = hash_bytes(hash_bytes(HASH_SEED, &key, sizeof key), variable, strlen(variable));

    while (index_slots[slot % INDEX_SLOTS] &&
           !are_equal(note_get(index_slots[slot % INDEX_SLOTS]), note))
        slot++;
    uint32_t *entry = &index_slots[slot % INDEX_SLOTS];

    if (!*entry)
        *entry = add(note);
    return *entry;
}

const struct note *note_get(uint64_t number)
{
    return number && number <= notes.count ? notes.items[number - 1] : &nothing;
}
