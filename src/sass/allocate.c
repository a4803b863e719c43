/* Register allocation by linear scan. What does not fit moves to local memory, and the scan runs
 * again on the short-lived registers that load and store it. */
#include "base/util.h"
#include "sass/compile.h"
#include "sass/lifetime.h"
#include "sass/passes.h"

struct placement {
    uint32_t reg;
    uint32_t depth; /* if spilled, how far below the top of the stack */
    bool spilled;
};

struct allocation {
    struct sass_code *code;
    unsigned limit;
    uint32_t first_reload; /* virtual registers from here on carry spilled values, and must stay */
    lifetime_list lifetimes;
    VEC(struct placement) placements;
    const struct lifetime *holders[SASS_RZ]; /* the latest of each register */
};

static unsigned width_of(const struct allocation *allocation, const struct lifetime *lifetime)
{
    return allocation->code->widths.items[lifetime->number];
}

/* A quad lasts only from the moves that fill it to its store, so spilling it would gain nothing. */
static bool must_stay(const struct allocation *allocation, const struct lifetime *lifetime)
{
    return lifetime->number >= allocation->first_reload || width_of(allocation, lifetime) == 4;
}

static const struct lifetime *holder_at(const struct allocation *allocation, unsigned reg,
                                        uint32_t time)
{
    const struct lifetime *holder = allocation->holders[reg];

    if (!holder || holder->last < time || allocation->placements.items[holder->number].spilled)
        return NULL;
    return holder;
}

/* How good a place is: 0 if it cannot be had, above UINT32_MAX if it is free. Of the free ones,
 * first those that complete a pair, so that pairs stay free, then those unused for longest, which
 * leaves the scheduler room. Otherwise the holders that last longest make way. */
static uint64_t rate_place(const struct allocation *allocation, const struct lifetime *wanted,
                           unsigned reg)
{
    unsigned width = width_of(allocation, wanted);
    uint32_t soonest_end = UINT32_MAX, last_use = 0;

    if (reg + width > allocation->limit ||
        (reg <= SASS_STACK_POINTER && reg + width > SASS_STACK_POINTER))
        return 0;
    for (unsigned i = reg; i < reg + width; i++) {
        const struct lifetime *holder = holder_at(allocation, i, wanted->first);

        if (holder && must_stay(allocation, holder))
            return 0;
        if (holder)
            soonest_end = min_u64(soonest_end, holder->last);
        else if (allocation->holders[i])
            last_use = max_u64(last_use, min_u64(allocation->holders[i]->last, wanted->first));
    }
    if (soonest_end != UINT32_MAX)
        return soonest_end > wanted->last || must_stay(allocation, wanted) ? soonest_end : 0;

    bool completes_pair = width == 1 && holder_at(allocation, reg ^ 1, wanted->first);
    bool rested = !last_use || wanted->first - last_use > 16;
    return (uint64_t)(1 + (completes_pair && rested)) << 32 | (UINT32_MAX - last_use);
}

/* Returns whether everything found a register. */
static bool scan(struct allocation *allocation)
{
    struct placement *placements = allocation->placements.items;
    bool all_fit = true;

    for (unsigned reg = 0; reg < SASS_RZ; reg++)
        allocation->holders[reg] = NULL;
    vec_for_each (wanted, &allocation->lifetimes) {
        unsigned width = width_of(allocation, wanted), best = 0;
        uint64_t best_rating = 0;

        for (unsigned reg = 0; reg < allocation->limit; reg += width) {
            uint64_t rating = rate_place(allocation, wanted, reg);

            if (rating > best_rating) {
                best = reg;
                best_rating = rating;
            }
        }
        all_fit &= best_rating > UINT32_MAX;
        placements[wanted->number] = (struct placement){.reg = best, .spilled = !best_rating};
        for (unsigned reg = best; best_rating && reg < best + width; reg++) {
            const struct lifetime *holder = holder_at(allocation, reg, wanted->first);

            if (holder)
                placements[holder->number].spilled = true;
            allocation->holders[reg] = wanted;
        }
    }
    return all_fit;
}

/* Gives each spilled register the first words of local memory that are free for its lifetime.
 * Gives up past the limit, which also bounds the search. */
static bool assign_spill_words(struct allocation *allocation)
{
    struct sass_code *code = allocation->code;
    VEC(uint32_t) free_from = {0};

    vec_for_each (lifetime, &allocation->lifetimes) {
        struct placement *placement = &allocation->placements.items[lifetime->number];
        unsigned width = width_of(allocation, lifetime);
        size_t word = 0;

        if (code->local_bytes + 4 * free_from.count > SASS_MAX_LOCAL_BYTES)
            break;
        if (!placement->spilled)
            continue;
        while (word < free_from.count &&
               max_u64(free_from.items[word], free_from.items[word + width - 1]) > lifetime->first)
            word += width;
        if (word == free_from.count && !vec_extend(&free_from, 4)) {
            code->out_of_memory = true;
            break;
        }
        free_from.items[word] = free_from.items[word + width - 1] = lifetime->last + 1;
        placement->depth = code->local_bytes + 4 * (word + width);
    }
    code->local_bytes += 4 * free_from.count;
    vec_free(&free_from);
    return code->local_bytes <= SASS_MAX_LOCAL_BYTES;
}

/* If the operand is spilled, gives it a fresh register and describes its place in access. */
static bool reroute(struct allocation *allocation, struct sass_operand *operand,
                    struct sass_insn *access)
{
    if (operand->kind != OPERAND_VIRTUAL || !allocation->placements.items[operand->number].spilled)
        return false;
    access->offset =
        4 * operand->part - (int32_t)allocation->placements.items[operand->number].depth;
    access->size = operand->pair ? 8 : 4;
    access->src[0] = sass_register(SASS_STACK_POINTER);

    struct sass_operand fresh = sass_new_virtual(allocation->code, sass_width(*operand));
    *(access->op == SASS_LDL ? &access->dst : &access->src[1]) = fresh;
    fresh.negate = operand->negate;
    *operand = fresh;
    return true;
}

static void insert_spill_code(struct allocation *allocation)
{
    struct sass_code *code = allocation->code;
    __typeof__(code->insns) original = code->insns;

    code->insns = (__typeof__(original)){0};
    vec_for_each (insn, &original) {
        struct sass_insn load = {.op = SASS_LDL}, store = {SASS_STL, .guard = insn->guard};

        for (unsigned i = 0; i < 3; i++)
            if (reroute(allocation, &insn->src[i], &load))
                sass_emit(code, load);
        bool stored = reroute(allocation, &insn->dst, &store);
        sass_emit(code, *insn);
        if (stored)
            sass_emit(code, store);
    }
    vec_free(&original);
}

static unsigned make_real(const struct allocation *allocation, struct sass_operand *operand)
{
    if (operand->kind != OPERAND_VIRTUAL)
        return 0;
    operand->kind = OPERAND_REGISTER;
    operand->number = allocation->placements.items[operand->number].reg + operand->part;
    operand->part = 0;
    return operand->number + sass_width(*operand);
}

static unsigned apply(struct allocation *allocation)
{
    struct sass_code *code = allocation->code;
    __typeof__(code->insns) original = code->insns;
    unsigned used = SASS_STACK_POINTER + 1;

    code->insns = (__typeof__(original)){0};
    /* The kernel's own stack is dead at its entry and exits, so the probe takes the top of it. */
    if (code->local_bytes && !code->at_site)
        sass_emit(code, sass_load_stack_pointer());
    vec_for_each (insn, &original) {
        used = max_u64(used, make_real(allocation, &insn->dst));
        for (unsigned i = 0; i < 3; i++)
            used = max_u64(used, make_real(allocation, &insn->src[i]));
        if (insn->op != SASS_MOV || insn->src[1].kind != OPERAND_REGISTER ||
            insn->src[1].number != insn->dst.number)
            sass_emit(code, *insn);
    }
    vec_free(&original);
    return used;
}

unsigned sass_registers_needed(struct sass_code *code, unsigned limit)
{
    struct allocation allocation = {.code = code, .first_reload = code->widths.count};
    unsigned too_few = SASS_STACK_POINTER;

    code->out_of_memory |= !sass_find_lifetimes(code, &allocation.lifetimes) ||
                           !vec_extend(&allocation.placements, code->widths.count);
    while (!code->out_of_memory && too_few + 1 < limit) {
        allocation.limit = (too_few + limit) / 2;
        *(scan(&allocation) ? &limit : &too_few) = allocation.limit;
    }
    vec_free(&allocation.lifetimes);
    vec_free(&allocation.placements);
    return limit;
}

unsigned sass_allocate(struct sass_code *code, unsigned limit)
{
    struct allocation allocation = {
        .code = code, .limit = limit, .first_reload = code->widths.count};
    unsigned used = 0;

    while (!used && !code->out_of_memory) {
        allocation.placements.count = 0;
        if (!sass_find_lifetimes(code, &allocation.lifetimes) ||
            !vec_extend(&allocation.placements, code->widths.count)) {
            code->out_of_memory = true;
        } else if (scan(&allocation)) {
            used = apply(&allocation);
        } else if (assign_spill_words(&allocation)) {
            insert_spill_code(&allocation);
        } else {
            break;
        }
    }
    vec_free(&allocation.lifetimes);
    vec_free(&allocation.placements);
    return used;
}
