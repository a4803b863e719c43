/* Which thread touched an address. Witnesses are kept for the first few launches of each note, if
 * they are small. Once a note has a launch without any, nothing more is said of it: the finding
 * might be that launch's. */
#include "base/util.h"
#include "checker/footprints_state.h"

enum { MAX_LAUNCHES_OF_NOTE = 8, BUDGET_BYTES = 32 << 20 };

struct witness {
    uint64_t word;
    uint32_t place;
};

struct witnessed_site {
    uint64_t site;
    uint32_t form;
};

struct witnessed_launch {
    uint32_t grid[3], block[3];
    VEC(struct witness) witnesses; /* by place */
    VEC(struct witnessed_site) sites;
};

static VEC(struct witnessed_launch) *by_note[MAX_NOTES];
static uint8_t launch_counts[MAX_NOTES]; /* as they are made; past the limit, given up */
static bool given_up[MAX_NOTES];
static size_t kept_bytes;

static uint32_t note_of(const struct flight *flight)
{
    return flight->step ? flight->step->origin.tag % MAX_NOTES : 0;
}

bool witnesses_are_wanted(const struct flight *flight)
{
    uint32_t note = note_of(flight);
    uint64_t threads = 1;

    for (unsigned axis = 0; axis < 3; axis++) {
        threads = min_u64(threads * flight->grid[axis], UINT32_MAX);
        threads = min_u64(threads * flight->block[axis], UINT32_MAX);
    }
    if (!note || given_up[note] || !threads || threads > WITNESS_MAX_THREADS ||
        launch_counts[note] == MAX_LAUNCHES_OF_NOTE || kept_bytes > BUDGET_BYTES)
        return false;
    launch_counts[note]++;
    return true;
}

static void give_up(uint32_t note)
{
    given_up[note] = true;
    if (!by_note[note])
        return;
    vec_for_each (launch, by_note[note]) {
        kept_bytes -= launch->witnesses.count * sizeof(struct witness);
        vec_free(&launch->witnesses);
        vec_free(&launch->sites);
    }
    vec_free(by_note[note]);
    free(by_note[note]);
    by_note[note] = NULL;
}

static bool add_launch(uint32_t note, const struct flight *flight, const uint64_t *page)
{
    if (!by_note[note])
        by_note[note] = calloc(1, sizeof *by_note[note]);
    struct witnessed_launch *launch = by_note[note] ? vec_extend(by_note[note], 1) : NULL;

    if (!launch)
        return false;
    memcpy(launch->grid, flight->grid, sizeof launch->grid);
    memcpy(launch->block, flight->block, sizeof launch->block);
    for (uint32_t i = 0; i < WITNESSES_IN_PAGE; i++) {
        if (!page[i])
            continue;
        if (!vec_push(&launch->witnesses, (struct witness){page[i], i}))
            return false;
        kept_bytes += sizeof(struct witness);
    }
    return true;
}

void witnesses_keep(const struct flight *flight, uint64_t *page)
{
    uint32_t note = note_of(flight);

    if (!page || !note || given_up[note] || !add_launch(note, flight, page))
        give_up(note);
    if (page)
        memset(page, 0, WITNESSES_IN_PAGE * sizeof *page);
}

void witnesses_add_site(const struct flight *flight, uint64_t site, uint32_t form)
{
    uint32_t note = note_of(flight);

    if (!by_note[note])
        return;
    struct witnessed_launch *launch = &by_note[note]->items[by_note[note]->count - 1];

    if (!vec_push(&launch->sites, (struct witnessed_site){site, form}))
        give_up(note);
}

static int compare_places(const void *place, const void *witness)
{
    return (int)*(const uint32_t *)place - (int)((const struct witness *)witness)->place;
}

static struct gpu_thread thread_at(const struct witnessed_launch *launch, uint32_t number)
{
    struct gpu_thread thread = {.has_block = true, .has_thread = true};

    for (unsigned axis = 0; axis < 3; axis++) {
        thread.thread[axis] = number % launch->block[axis];
        number /= launch->block[axis];
    }
    for (unsigned axis = 0; axis < 3; axis++) {
        thread.block[axis] = number % launch->grid[axis];
        number /= launch->grid[axis];
    }
    return thread;
}

/* False if the witness has been replaced, or disagrees with that of another launch. */
static bool hear(const struct witnessed_launch *launch, uint32_t form, uint64_t address,
                 struct gpu_thread *found)
{
    uint64_t element = address >> form_size_bits(form);
    uint32_t place = witness_place(element, form);
    const struct witness *witness =
        launch->witnesses.count ? bsearch(&place, launch->witnesses.items, launch->witnesses.count,
                                          sizeof *witness, compare_places)
                                : NULL;

    if (!witness)
        return true;
    if (witness->word % (UINT64_C(1) << FOOTPRINT_ADDRESS_BITS) >> form_size_bits(form) != element)
        return false;
    struct gpu_thread thread = thread_at(launch, witness->word >> FOOTPRINT_ADDRESS_BITS);

    if (found->has_block && (memcmp(found->block, thread.block, sizeof thread.block) != 0 ||
                             memcmp(found->thread, thread.thread, sizeof thread.thread) != 0))
        return false;
    *found = thread;
    return true;
}

struct gpu_thread footprints_find_thread(uint64_t site, uint64_t note, uint64_t address)
{
    struct gpu_thread found = {0};

    if (note >= MAX_NOTES || !by_note[note])
        return found;
    vec_for_each (launch, by_note[note])
        vec_for_each (known, &launch->sites)
            if (known->site == site && !hear(launch, known->form, address, &found))
                return (struct gpu_thread){0};
    return found;
}
