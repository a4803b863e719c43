#include "sass/lifetime.h"

#include "base/arena.h"

struct loop {
    uint32_t first, last;
    const struct loop *outer;
};

/* For each instruction, the innermost loop that holds it. */
static const struct loop **find_loops(struct arena *arena, const struct sass_code *code)
{
    size_t count = code->insns.count;
    const struct loop **innermost = arena_alloc(arena, count, sizeof *innermost);
    struct loop *loops = arena_alloc(arena, code->label_count, sizeof *loops);
    const struct loop *open = NULL;

    if (!innermost || !loops)
        return NULL;
    for (uint32_t at = 0; at < count; at++) {
        const struct sass_insn *insn = &code->insns.items[at];

        if (insn->op == SASS_LABEL)
            loops[insn->offset].first = 2 * at;
        if (insn->op == SASS_BRA)
            loops[insn->offset].last = 2 * at + 1;
    }
    for (uint32_t at = 0; at < count; at++) {
        const struct sass_insn *insn = &code->insns.items[at];

        if (insn->op == SASS_LABEL && loops[insn->offset].last > 2 * at) {
            loops[insn->offset].outer = open;
            open = &loops[insn->offset];
        }
        innermost[at] = open;
        if (open && open->last == 2 * at + 1)
            open = open->outer;
    }
    return innermost;
}

/* A value that enters or leaves a loop must last through all its rounds. So must one that is
 * read before it is written, since that comes from an earlier round. */
static void cover_loops(struct lifetime *lifetime, const struct loop **innermost)
{
    struct lifetime inner = *lifetime;
    bool read_first = inner.first % 2 == 0;

    for (const struct loop *loop = innermost[inner.first / 2]; loop; loop = loop->outer) {
        if (read_first || loop->last < inner.last)
            lifetime->first = loop->first;
        if (read_first && loop->last > lifetime->last)
            lifetime->last = loop->last;
    }
    for (const struct loop *loop = innermost[inner.last / 2]; loop; loop = loop->outer)
        if (loop->first > inner.first && loop->last > lifetime->last)
            lifetime->last = loop->last;
}

static void touch(struct lifetime *lifetimes, struct sass_operand operand, uint32_t time)
{
    if (operand.kind != OPERAND_VIRTUAL)
        return;
    struct lifetime *lifetime = &lifetimes[operand.number];
    if (!lifetime->last)
        *lifetime = (struct lifetime){.first = time, .number = operand.number};
    lifetime->last = time;
}

static int by_first(const void *left, const void *right)
{
    const struct lifetime *a = left, *b = right;

    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return a->number < b->number ? -1 : a->number > b->number;
}

bool sass_find_lifetimes(const struct sass_code *code, lifetime_list *out)
{
    struct arena arena = {0};
    const struct loop **innermost = find_loops(&arena, code);

    out->count = 0;
    if (!innermost || !vec_extend(out, code->widths.count)) {
        arena_free(&arena);
        return false;
    }
    for (uint32_t at = 0; at < code->insns.count; at++) {
        const struct sass_insn *insn = &code->insns.items[at];

        for (unsigned i = 0; i < 3; i++)
            touch(out->items, insn->src[i], 2 * at);
        touch(out->items, insn->dst, 2 * at + 1);
    }
    size_t used = 0;
    for (size_t i = 0; i < out->count; i++) {
        if (!out->items[i].last)
            continue;
        cover_loops(&out->items[i], innermost);
        out->items[used++] = out->items[i];
    }
    out->count = used;
    qsort(out->items, used, sizeof *out->items, by_first);
    arena_free(&arena);
    return true;
}
