/* A correct stub at a site, and faults planted in it one at a time. */
#include "machine/site_hazards.h"
#include "machine/words.h"

enum {
    FIRST,
    SET_LIVE,
    SET_DEAD,
    SET_PREDICATE,
    EARLIER_LOAD,
    BEFORE_SITE,
    SITE,
    USE,
    END,
    ORIGINAL_COUNT,
    SAVE = ORIGINAL_COUNT,
    PACK,
    WORK,
    COMPARE,
    UNPACK,
    RESTORE,
    DISPLACED,
    RETURN,
    SPLICED_COUNT,
};

/* UNUSED_RESULT is loaded and never read: dead, but in flight. */
enum {
    LIVE = 4,
    DEAD,
    UNUSED_RESULT,
    RESULT,
    KEEPER,
    REGISTER_COUNT = KEEPER + 3,
    STACK_BYTES = 8
};

#define STL(offset, b) WORD(0x387, 0, 1, (b) | (uint32_t)(offset) << 8, 0x100800)
#define P2R(d, mask) WORD(0x803, d, RZ, mask, 0)
#define R2P(a, mask) WORD(0x804, 0, a, mask, 0)
#define LOAD(stall, wait) TIMED(LDG(RESULT, RZ), stall, 2, NONE, wait)
#define TO_STUB BRA(SAVE - SITE)

static const word128 original[ORIGINAL_COUNT] = {
    [FIRST] = TIMED(LDC(1, 0x28), 2, 0, NONE, 0),
    [SET_LIVE] = STALLED(MOV(LIVE, 1), 6),
    [SET_DEAD] = STALLED(MOV(DEAD, 1), 6),
    [SET_PREDICATE] = STALLED(ISETP_LT(0, DEAD, 2), 13),
    [EARLIER_LOAD] = TIMED(LDG(UNUSED_RESULT, RZ), 2, 1, NONE, 0),
    [BEFORE_SITE] = STALLED(IADD(LIVE, LIVE, 1), 1) | BIT(BIT_REUSE),
    [SITE] = LOAD(4, 1),
    [USE] = TIMED(SEL(DEAD, LIVE, 0, 0), 5, NONE, NONE, 6),
    [END] = STALLED(EXIT, 5),
};

static const word128 stub[SPLICED_COUNT] = {
    [BEFORE_SITE] = STALLED(IADD(LIVE, LIVE, 1), 1),
    [SITE] = TIMED(TO_STUB, 9, NONE, NONE, 1),
    [SAVE] = TIMED(STL(-4, LIVE), 2, NONE, 0, 0),
    [PACK] = TIMED(P2R(KEEPER, 1), 2, NONE, NONE, 1),
    [WORK] = STALLED(MOV(LIVE, 7), 6),
    [COMPARE] = STALLED(ISETP_LT(0, LIVE, 2), 13),
    [UNPACK] = STALLED(R2P(KEEPER, 1), 13),
    [RESTORE] = TIMED(LDL(LIVE, 1, -4), 2, 0, NONE, 0),
    [DISPLACED] = LOAD(4, 1),
    [RETURN] = STALLED(BRA(USE - RETURN), 5),
};

static int check_with(size_t index, word128 word, struct error *error)
{
    word128 spliced[SPLICED_COUNT];

    for (size_t i = 0; i < SPLICED_COUNT; i++)
        spliced[i] = i == index ? word : stub[i] || i >= ORIGINAL_COUNT ? stub[i] : original[i];
    return hazards_check_sites(TEXT(original), TEXT(spliced),
                               (struct site_limits){REGISTER_COUNT, STACK_BYTES}, error);
}

static void correct_stubs_pass(void **state)
{
    struct error error;

    (void)state;
    assert_ok(check_with(WORK, stub[WORK], &error), &error);
    assert_ok(check_with(WORK, STALLED(MOV(DEAD, 7), 6), &error), &error);
    assert_ok(check_with(WORK, STALLED(MOV(RESULT, 7), 6), &error), &error);
}

static void faults_are_caught(void **state)
{
    const struct {
        const char *text;
        size_t index;
        word128 word;
    } faults[] = {
        {"reuse flag remains", BEFORE_SITE, original[BEFORE_SITE]},
        {"all lanes take", SITE, GUARDED(0, stub[SITE])},
        {"all lanes take", USE, STALLED(NOP, 5)},
        {"does not wait", SITE, STALLED(TO_STUB, 9)},
        {"reads R4, which a stub", SAVE, STALLED(NOP, 2)},
        {"reads R4, which a stub", SAVE, GUARDED(0, stub[SAVE])},
        {"reads R4, which a stub", RESTORE, TIMED(LDL(LIVE, 1, -8), 2, 0, NONE, 0)},
        {"reads P0, which a stub", UNPACK, STALLED(R2P(KEEPER, 2), 13)},
        {"reads P0, which a stub", WORK, STALLED(MOV(KEEPER, 7), 6)},
        {"writes R6, which LDG", WORK, STALLED(MOV(UNUSED_RESULT, 7), 6)},
        {"writes R4, which STL", PACK, STALLED(P2R(KEEPER, 1), 2)},
        {"reads R4, which LDL", RESTORE, TIMED(LDL(LIVE, 1, -4), 2, 3, NONE, 0)},
        {"part of the stack", SAVE, TIMED(STL(0, LIVE), 2, NONE, 0, 0)},
        {"part of the stack", SAVE, TIMED(STL(-12, LIVE), 2, NONE, 0, 0)},
        {"beyond a register count", WORK, STALLED(MOV(KEEPER + 1, 7), 6)},
        {"uniform registers", WORK, STALLED(UMOV(4, 0), 6)},
        {"synchronise", WORK, STALLED(BSSY, 6)},
        {"run it and come back", DISPLACED, LOAD(3, 1)},
        {"run it and come back", RETURN, STALLED(BRA(END - RETURN), 5)},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_COUNT(faults); i++) {
        struct error error;
        int status = check_with(faults[i].index, faults[i].word, &error);

        assert_fails(status, &error, faults[i].text);
        assert_int_equal(status, -EINVAL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(correct_stubs_pass),
        cmocka_unit_test(faults_are_caught),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
