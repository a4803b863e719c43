#include "ir/race.h"

#include <string.h>

#include "base/util.h"
#include "base/vec.h"

enum { WORD_BYTES = 8 };

struct version {
    uint64_t bits;
    uint32_t earlier; /* versions are numbered from 1 */
};

struct history {
    uint32_t *latest; /* for each word of the image */
    VEC(struct version) versions;
};

struct running {
    struct ir_machine *machine;
    struct ir_access next;
};

static bool remember(struct history *history, const uint8_t *image, struct ir_access access)
{
    for (uint64_t word = access.at / WORD_BYTES; word * WORD_BYTES < access.at + access.insn->size;
         word++) {
        struct version version = {.earlier = history->latest[word]};

        memcpy(&version.bits, image + word * WORD_BYTES, WORD_BYTES);
        if (!vec_push(&history->versions, version))
            return false;
        history->latest[word] = history->versions.count;
    }
    return true;
}

static int step_with_stale_word(const struct history *history, uint8_t *image,
                                struct running *running, uint64_t *seed, struct error *error)
{
    uint64_t word = running->next.at / WORD_BYTES, current;
    uint8_t *place = image + word * WORD_BYTES;
    bool oldest = !random_below(seed, 8);

    memcpy(&current, place, WORD_BYTES);
    for (uint32_t number = history->latest[word];
         number && number <= history->versions.count && (oldest || random_below(seed, 2));
         number = history->versions.items[number - 1].earlier)
        memcpy(place, &history->versions.items[number - 1].bits, WORD_BYTES);

    int status = ir_machine_step(running->machine, &running->next, error);
    memcpy(place, &current, WORD_BYTES);
    return status;
}

static int step(const struct race *race, struct history *history, struct running *running,
                uint64_t *seed, struct error *error)
{
    const struct ir_insn *insn = running->next.insn;

    if (insn && race->between)
        race->between(race->context);
    if (insn && insn->op == IR_LOAD && insn->detail == IR_CACHED)
        return step_with_stale_word(history, race->image, running, seed, error);
    if (insn && insn->op != IR_LOAD && !remember(history, race->image, running->next))
        return error_no_memory(error);
    return ir_machine_step(running->machine, &running->next, error);
}

static int interleave(const struct race *race, struct history *history, struct running *all,
                      uint64_t seed, struct error *error)
{
    for (size_t left = race->count; left;) {
        struct running *running = &all[random_below(&seed, left)];
        int status = 1;

        for (uint64_t turn = 1 + random_below(&seed, 1u << random_below(&seed, 9));
             turn && status > 0; turn--)
            status = step(race, history, running, &seed, error);
        if (status < 0)
            return status;
        if (!status) {
            struct running finished = *running;

            *running = all[--left];
            all[left] = finished;
        }
    }
    return 0;
}

int race_run(const struct race *race, struct error *error)
{
    struct history history = {
        .latest = calloc(map_set_image_bytes(race->maps) / WORD_BYTES, sizeof *history.latest)};
    struct running *all = calloc(race->count, sizeof *all);
    uint64_t seed = race->seed;
    bool ready = history.latest && all;

    for (size_t i = 0; ready && i < race->count; i++) {
        all[i].machine = ir_machine_new(race->runners[i].program, &race->runners[i].warp,
                                        race->maps, race->image, random_below(&seed, WARP_LANES));
        ready = all[i].machine;
    }
    int status = ready ? interleave(race, &history, all, seed, error) : error_no_memory(error);

    for (size_t i = 0; all && i < race->count; i++)
        ir_machine_free(all[i].machine);
    free(all);
    free(history.latest);
    vec_free(&history.versions);
    return status;
}
