/* The compiler's unwinder interprets tables for each frame. So for each stack that it has walked,
 * the memo keeps how far each return address lies from the one before, under a hash of all before.
 * The next walk reads those slots, and asks the unwinder only if it finds something new.
 * Only alloca can mislead it: two stacks would have to agree in their tops and in every slot read.
 */
#include "checker/unwind.h"

#include <dlfcn.h>
#include <unwind.h>

#include "agent/agent.h"
#include "checker/memo.h"
#include "hostwatch/peek.h"

/* In the memo. Any other value is a distance in words. */
enum { WORD = 8, UNKNOWN = 0, STACK_ENDS = MEMO_LIMIT - 1 };

static __typeof__(_Unwind_Backtrace) *walk_stack;
static __typeof__(_Unwind_GetIPInfo) *get_instruction;
static __typeof__(_Unwind_GetCFA) *get_stack_pointer;

struct walk {
    uint64_t key, stack_pointer; /* just above the last return address */
    uint64_t *out;
    unsigned count, room;
    uint64_t first_instruction;
    bool has_begun, is_plain;
};

void unwind_start(void)
{
    void *library = dlopen("libgcc_s.so.1", RTLD_NOW);

    if (!library) {
        agent_log("race: there are no native stacks: %s", dlerror());
        return;
    }
    get_instruction = dlsym(library, "_Unwind_GetIPInfo");
    get_stack_pointer = dlsym(library, "_Unwind_GetCFA");
    if (get_instruction && get_stack_pointer)
        walk_stack = dlsym(library, "_Unwind_Backtrace");
}

static void advance(struct walk *walk, uint64_t stack_pointer, uint64_t address)
{
    walk->stack_pointer = stack_pointer;
    walk->key = memo_mix(walk->key, address);
    walk->out[walk->count++] = address;
}

/* The last address, too, must be one that was seen there. */
static bool recall(struct walk *walk)
{
    for (uint32_t words; (words = memo_get(walk->key)) != UNKNOWN;) {
        if (words == STACK_ENDS || walk->count == walk->room)
            return true;
        uint64_t above = walk->stack_pointer + (uint64_t)words * WORD;

        advance(walk, above, hostwatch_peek(above - WORD));
    }
    return false;
}

static _Unwind_Reason_Code learn_frame(struct _Unwind_Context *frame, void *argument)
{
    struct walk *walk = argument;
    int was_interrupted;
    uint64_t address = get_instruction(frame, &was_interrupted), above = get_stack_pointer(frame);
    uint64_t words = (above - walk->stack_pointer) / WORD;

    if (!walk->has_begun) {
        walk->has_begun = address == walk->first_instruction && above == walk->stack_pointer;
        return _URC_NO_REASON;
    }
    if (!address)
        return _URC_END_OF_STACK;
    /* A signal's frame, another stack, or a processor whose calls do not push. */
    walk->is_plain = walk->is_plain && !was_interrupted && words != UNKNOWN && words < STACK_ENDS &&
                     hostwatch_peek(above - WORD) == address;
    if (walk->is_plain)
        memo_put(walk->key, words);
    advance(walk, above, address);
    return walk->count == walk->room ? _URC_END_OF_STACK : _URC_NO_REASON;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the walks write through it. */
unsigned unwind_from(uint64_t instruction, uint64_t stack_pointer, uint64_t *out, unsigned room)
{
    uint64_t key = memo_mix(memo_mix(memo_mix(MEMO_STACK, room), instruction), stack_pointer);
    struct walk known = {key, stack_pointer, out, 0, room, instruction, .is_plain = true};
    struct walk fresh = known;

    if (recall(&known))
        return known.count;
    if (walk_stack)
        walk_stack(learn_frame, &fresh);
    if (fresh.is_plain)
        memo_put(fresh.key, STACK_ENDS);
    return fresh.count;
}
