#include "verify/hazard.h"

#include <string.h>

int hazards_init(struct hazards *hazards, uint32_t step_count)
{
    *hazards = (struct hazards){.numbers = calloc(step_count, sizeof *hazards->numbers),
                                .leader_works = calloc(step_count, sizeof(bool))};
    return hazards->numbers && hazards->leader_works ? 0 : -ENOMEM;
}

void hazards_free(struct hazards *hazards)
{
    vec_free(&hazards->list);
    free(hazards->numbers);
    free(hazards->leader_works);
}

struct hazard *hazards_at(struct hazards *hazards, uint32_t step, enum hazard_kind kind,
                          struct origin origin)
{
    uint32_t *number = &hazards->numbers[step][kind];

    if (!*number) {
        if (!vec_push(&hazards->list,
                      (struct hazard){kind, step, origin, .unless_leader = STEP_NONE})) {
            hazards->out_of_memory = true;
            return &hazards->spare;
        }
        *number = hazards->list.count;
    }
    return &hazards->list.items[*number - 1];
}

struct placed_hazard {
    const char *file;
    uint32_t line; /* the pc, without line info */
    struct hazard hazard;
};

static int compare_numbers(uint32_t a, uint32_t b)
{
    return (a > b) - (a < b);
}

static int compare_places(const struct placed_hazard *a, const struct placed_hazard *b)
{
    int order = strcmp(a->file, b->file);

    return order ? order : compare_numbers(a->line, b->line);
}

static int compare_hazards(const void *left, const void *right)
{
    const struct placed_hazard *a = left, *b = right;
    int order = compare_places(a, b);

    if (!order)
        order = compare_numbers(a->hazard.kind, b->hazard.kind);
    return order ? order : compare_numbers(a->hazard.step, b->hazard.step);
}

/* clang tests a loop's bound once more before the loop, where it looks like any branch. */
static bool says_the_same(const struct placed_hazard *first, const struct placed_hazard *second)
{
    return !compare_places(first, second) &&
           (first->hazard.kind == second->hazard.kind ||
            (first->hazard.kind == HAZARD_LOOP_BOUND && second->hazard.kind == HAZARD_BRANCH));
}

static bool stands(const struct hazards *hazards, const struct hazard *hazard)
{
    return (hazard->unless_leader == STEP_NONE || !hazards->leader_works[hazard->unless_leader]) &&
           (!hazard->if_counted || (hazard->if_counted & hazards->counted));
}

int hazards_settle(struct hazards *hazards, const struct machine *machine)
{
    struct placed_hazard *placed = calloc(hazards->list.count + 1, sizeof *placed);
    size_t count = 0, first = 0;

    if (!placed)
        return -ENOMEM;
    vec_for_each (hazard, &hazards->list) {
        uint32_t pc = machine->graph->nodes[hazard->step].pc;
        const struct ebpf_line *line = ebpf_program_line(machine->program, pc);

        if (stands(hazards, hazard))
            placed[count++] =
                (struct placed_hazard){line ? line->file : "", line ? line->line : pc, *hazard};
    }
    qsort(placed, count, sizeof *placed, compare_hazards);
    hazards->list.count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || !says_the_same(&placed[first], &placed[i])) {
            hazards->list.items[hazards->list.count++] = placed[i].hazard;
            first = i;
            continue;
        }

        struct hazard *sum = &hazards->list.items[hazards->list.count - 1];

        sum->made_atomic &= placed[i].hazard.made_atomic;
        sum->runs += placed[i].hazard.runs;
        sum->lanes += placed[i].hazard.lanes;
        sum->amount += placed[i].hazard.amount;
    }
    free(placed);
    return 0;
}
