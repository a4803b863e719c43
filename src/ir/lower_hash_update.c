/* Updating a hash map: a lane fills a private node and publishes it with one compare-and-swap. */
#include "ir/lower_hash.h"

#define TICKET (HASH_HELD + HASH_IN_DOUBT)

/* Where a lane is in a round. Any other stage is what hash_site_update gives. The stages are
 * branches in a row and not nested ones, since each level of nesting takes a register. */
enum stage {
    INSERTED,
    ABSENT = MAP_MEMORY_LIMIT, /* above every link; a lane that ends a round here makes another */
    SAW_FULL,
    SAW_ROOM,
    HAS_PLACE,
    HAS_BLANK_NODE,
    HAS_ENTRY,
};

struct insertion {
    const struct hash_site *site;
    struct ir_builder *builder;
    struct place value;
    struct ir_operand flags;
    struct ir_variable stage;
    struct ir_variable node;      /* the private one */
    struct ir_variable when_full; /* serial * HASH_FULL_SIGHTINGS + the sightings so far */
};

static struct ir_test is_at(const struct insertion *insertion, uint32_t stage)
{
    return ir_test(ir_read(insertion->builder, insertion->stage), IR_EQ, ir_constant(stage));
}

static void go_to(const struct insertion *insertion, struct ir_test test, uint32_t then,
                  uint32_t otherwise)
{
    ir_assign(insertion->builder, insertion->stage,
              ir_select(insertion->builder, test, ir_constant(then), ir_constant(otherwise)));
}

static struct ir_wide load(const struct hash_site *site, struct ir_operand address, unsigned size)
{
    return hash_site_load(site, address, size, ir_constant(0));
}

static struct ir_wide with_cpu_tally(const struct hash_site *site, struct ir_wide own)
{
    return ir_arithmetic(site->builder, EBPF_ADD, true, own,
                         load(site, HASH_HEADER_FIELD(site, sides[HASH_CPU].tally), 8));
}

static struct ir_wide read_tally(const struct hash_site *site)
{
    return with_cpu_tally(site, load(site, HASH_HEADER_FIELD(site, sides[HASH_GPU].tally), 8));
}

static struct ir_test compare_to_limit(const struct hash_site *site, struct ir_operand entries,
                                       enum ebpf_condition condition)
{
    return ir_compare(site->builder, condition, false, ir_widen(entries),
                      ir_wide_constant(site->map->max_entries));
}

static struct ir_test is_full(const struct hash_site *site, struct ir_wide tally)
{
    return compare_to_limit(site, ir_binary(site->builder, IR_SUB, tally.low, tally.high),
                            EBPF_SGE);
}

static void copy_value(const struct insertion *insertion, struct ir_operand link)
{
    const struct hash_site *site = insertion->site;
    struct pointer_facts facts = {.maps = lower_map_bit(site->lowering, site->map),
                                  .alignment = map_value_alignment(site->map)};
    struct place to = {&facts, .address = {hash_site_value(site, link), ir_constant(SPACE_MAPS)}};

    lower_copy(site->lowering, to, insertion->value, site->map->value_size);
}

static void search(const struct insertion *insertion, struct ir_operand head)
{
    struct ir_builder *builder = insertion->builder;
    struct hash_search search = hash_site_search(insertion->site, head);
    struct ir_operand hit =
        ir_select(builder, ir_test(insertion->flags, IR_EQ, ir_constant(HASH_IF_NEW)),
                  ir_constant(-EEXIST), search.found);
    struct ir_operand miss = ir_select(builder, ir_is_zero(ir_read(builder, insertion->node)),
                                       ir_constant(ABSENT), ir_constant(HAS_ENTRY));

    miss = ir_select(builder, ir_test(insertion->flags, IR_EQ, ir_constant(HASH_IF_PRESENT)),
                     ir_constant(-ENOENT), miss);
    miss = ir_select(builder, hash_site_leads_on(insertion->site, search.rest), ir_constant(-EBUSY),
                     miss);
    ir_assign(builder, insertion->stage, ir_select(builder, ir_is_zero(search.found), miss, hit));
}

/* Looking first lets the places that racers hold in vain drain away. */
static void look_for_room(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;
    struct ir_wide tally = read_tally(site);
    struct ir_operand stage = ir_select(builder, compare_to_limit(site, tally.low, EBPF_SLT),
                                        ir_constant(SAW_ROOM), ir_constant(ABSENT));

    ir_assign(builder, insertion->stage,
              ir_select(builder, is_full(site, tally), ir_constant(SAW_FULL), stage));
}

/* The key was absent from a full map if that was full before and after the search, and took in
 * nothing meanwhile. */
static void note_full(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;
    struct ir_operand serial = load(site, HASH_HEADER_FIELD(site, sides[HASH_GPU].serial), 4).low;

    serial = ir_binary(builder, IR_ADD, serial,
                       load(site, HASH_HEADER_FIELD(site, sides[HASH_CPU].serial), 4).low);
    hash_site_fence(site);

    struct ir_test full = is_full(site, read_tally(site));
    struct ir_operand before = ir_read(builder, insertion->when_full);
    struct ir_operand sightings = ir_with(builder, IR_AND, before, HASH_FULL_SIGHTINGS - 1);
    struct ir_operand now = ir_binary(
        builder, IR_ADD, ir_with(builder, IR_MUL, serial, HASH_FULL_SIGHTINGS), sightings);
    struct ir_operand refusal = ir_constant(-E2BIG), again = ir_constant(ABSENT);
    struct ir_operand stage = ir_select(builder, ir_test(now, IR_EQ, before), refusal, again);

    stage = ir_select(builder, ir_is_zero(sightings), again, stage);
    stage = ir_select(builder, ir_test(sightings, IR_EQ, ir_constant(HASH_FULL_SIGHTINGS - 1)),
                      refusal, stage);
    ir_assign(builder, insertion->stage, ir_select(builder, full, stage, again));
    ir_assign(builder, insertion->when_full,
              ir_select(builder, full, ir_with(builder, IR_ADD, now, 1), before));
}

static void give_place_back(const struct insertion *insertion, uint32_t at_stage)
{
    struct ir_branch branch = ir_if_rarely(insertion->builder, is_at(insertion, at_stage));

    hash_site_tally(insertion->site, -TICKET);
    ir_end_if(insertion->builder, &branch);
}

static void reserve_place(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_wide tally = with_cpu_tally(site, hash_site_tally(site, TICKET));

    go_to(insertion, compare_to_limit(site, tally.low, EBPF_SLT), HAS_PLACE, ABSENT);
    give_place_back(insertion, ABSENT);
}

/* Not 0 if a node in this state cannot be had. */
static struct ir_operand is_in_use(const struct hash_site *site, struct ir_operand state)
{
    struct ir_builder *builder = site->builder;

    if (!hash_is_pinned(site->map))
        return ir_with(builder, IR_AND, state, HASH_TAKEN);

    struct ir_operand not_retired =
        ir_with(builder, IR_XOR, ir_with(builder, IR_AND, state, HASH_RETIRED), HASH_RETIRED);
    struct ir_operand epoch =
        hash_site_load(site, HASH_HEADER_FIELD(site, epoch), 4, not_retired).low;
    struct ir_operand age =
        ir_binary(builder, IR_SUB, epoch, ir_with(builder, IR_AND, state, -HASH_STATE_STEP));
    struct ir_test young = ir_test(age, IR_LT, ir_constant(HASH_GRACE_EPOCHS * HASH_STATE_STEP));
    struct ir_operand too_soon = ir_or_where(builder, ir_constant(0), young);

    return ir_select(builder, ir_is_zero(not_retired), too_soon,
                     ir_with(builder, IR_AND, state, HASH_TAKEN));
}

static void take_node(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;
    struct ir_operand serial =
        hash_site_count_lanes(site, HASH_HEADER_FIELD(site, sides[HASH_GPU].serial), 4, 1).low;
    struct ir_variable picks = ir_variable(builder, ir_with(builder, IR_MUL, serial, HASH_GOLDEN));
    struct ir_loop loop = ir_loop(builder, HASH_MAX_NODE_TRIES);
    struct ir_operand pick = ir_read(builder, picks);
    struct ir_operand link =
        ir_with(builder, IR_ADD, ir_with(builder, IR_MUL_HIGH, pick, site->shape.node_count), 1);

    ir_assign(builder, picks,
              ir_with(builder, IR_ADD, ir_with(builder, IR_MUL, pick, HASH_PICK_FACTOR),
                      HASH_PICK_ADDEND));

    struct ir_operand state_at = HASH_NODE_FIELD(site, link, state);
    struct ir_operand state = load(site, state_at, 4).low, in_use = is_in_use(site, state);
    struct ir_operand taken =
        ir_with(builder, IR_ADD, ir_with(builder, IR_AND, state, -HASH_STATE_STEP),
                HASH_STATE_STEP + HASH_TAKEN);
    struct ir_operand failed = hash_site_swap_if(site, state_at, state, taken, in_use);

    ir_assign(builder, insertion->node,
              ir_select(builder, ir_is_zero(failed), link, ir_constant(0)));
    ir_loop_while(builder, &loop, ir_is_not_zero(failed));
    ir_end_loop(builder, &loop);
    go_to(insertion, ir_is_zero(ir_read(builder, insertion->node)), -EBUSY, HAS_BLANK_NODE);
    give_place_back(insertion, -EBUSY);
}

static void fill_node(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_operand link = ir_read(insertion->builder, insertion->node);
    struct ir_operand tag = load(site, HASH_NODE_FIELD(site, link, state), 4).low;

    for (uint32_t i = 0; i < site->shape.key_words; i++)
        hash_site_store(site, hash_site_key_word(site, link, i), 8,
                        (struct ir_wide){site->key[i], tag});
    copy_value(insertion, link);
    ir_assign(insertion->builder, insertion->stage, ir_constant(HAS_ENTRY));
}

static void publish(const struct insertion *insertion, struct ir_operand head)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;
    struct ir_branch ready = ir_if(builder, is_at(insertion, HAS_ENTRY));
    struct ir_operand link = ir_read(builder, insertion->node), always = ir_constant(0);

    hash_site_store(site, HASH_NODE_FIELD(site, link, next), 4, ir_widen(head));
    hash_site_fence(site);

    struct ir_test won = ir_is_zero(hash_site_swap_if(site, site->bucket, head, link, always));
    go_to(insertion, won, INSERTED, ABSENT);

    struct ir_branch winner = ir_if(builder, won);
    if (!hash_is_pinned(site->map))
        hash_site_atomic(site, EBPF_ATOMIC_OR, HASH_NODE_FIELD(site, link, state), 4,
                         ir_wide_constant(HASH_SEALED), always);
    hash_site_tally(site, -HASH_IN_DOUBT);
    ir_assign(builder, insertion->node, ir_constant(0));
    ir_end_if(builder, &winner);
    ir_end_if(builder, &ready);
}

/* At once and not after the loop, where a neighbour may be looking for the place. */
static void drop_unused_node(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;
    struct ir_test goes_on = is_at(insertion, ABSENT);
    struct ir_operand link =
        ir_select(builder, goes_on, ir_constant(0), ir_read(builder, insertion->node));
    struct ir_branch branch = ir_if_rarely(builder, ir_is_not_zero(link));

    hash_site_atomic(site, EBPF_ATOMIC_AND, HASH_NODE_FIELD(site, link, state), 4,
                     ir_wide_constant(-HASH_STATE_STEP), ir_constant(0));
    hash_site_tally(site, -TICKET);
    ir_end_if(builder, &branch);
}

static void run_stage(const struct insertion *insertion, enum stage stage,
                      void (*run)(const struct insertion *insertion))
{
    struct ir_branch branch = ir_if_rarely(insertion->builder, is_at(insertion, stage));

    run(insertion);
    ir_end_if(insertion->builder, &branch);
}

static void make_rounds(const struct insertion *insertion)
{
    struct ir_builder *builder = insertion->builder;
    struct ir_loop loop = ir_loop(builder, HASH_MAX_ROUNDS);
    struct ir_operand head = load(insertion->site, insertion->site->bucket, 4).low;

    search(insertion, head);
    if (!ir_is(insertion->flags, HASH_IF_PRESENT)) {
        run_stage(insertion, ABSENT, look_for_room);
        run_stage(insertion, SAW_FULL, note_full);
        run_stage(insertion, SAW_ROOM, reserve_place);
        run_stage(insertion, HAS_PLACE, take_node);
        run_stage(insertion, HAS_BLANK_NODE, fill_node);
        publish(insertion, head);

        struct ir_operand stage = ir_read(builder, insertion->stage);
        struct ir_operand unfinished =
            ir_select(builder, ir_test(loop.round, IR_EQ, ir_constant(HASH_MAX_ROUNDS - 1)),
                      ir_constant(-EBUSY), stage);
        ir_assign(
            builder, insertion->stage,
            ir_select(builder, ir_test(stage, IR_EQ, ir_constant(ABSENT)), unfinished, stage));
        drop_unused_node(insertion);
    }
    ir_loop_while(builder, &loop, is_at(insertion, ABSENT));
    ir_end_loop(builder, &loop);
}

static void finish(const struct insertion *insertion)
{
    const struct hash_site *site = insertion->site;
    struct ir_builder *builder = insertion->builder;

    if (!ir_is(insertion->flags, HASH_IF_NEW)) {
        struct ir_operand link = ir_read(builder, insertion->stage);
        struct ir_branch present = ir_if(builder, hash_site_leads_on(site, link));

        copy_value(insertion, link);
        ir_end_if(builder, &present);
    }
    if (map_is_in_host_memory(site->map)) {
        struct ir_branch inserted = ir_if(builder, is_at(insertion, INSERTED));

        hash_site_sweep(site);
        ir_end_if(builder, &inserted);
    }
}

/* Of the lanes with one key, that one acts whose value would stay if they took turns. */
struct ir_operand hash_site_update(const struct hash_site *site, struct place value,
                                   struct ir_operand flags)
{
    struct ir_builder *builder = site->builder;
    struct ir_test only_new = ir_test(flags, IR_EQ, ir_constant(HASH_IF_NEW));
    struct ir_operand peers = hash_site_peers(site, flags);
    struct ir_operand lowest = hash_lowest_lane(builder, peers);
    struct ir_operand actor =
        ir_select(builder, only_new, lowest, ir_unary(builder, IR_HIGHEST_BIT, peers));
    struct insertion insertion = {site, builder, value, flags,
                                  .stage = ir_variable(builder, ir_constant(ABSENT))};
    struct ir_branch acts = ir_if(builder, ir_test(ir_special(builder, IR_LANE, 0), IR_EQ, actor));

    insertion.node = ir_variable(builder, ir_constant(0));
    insertion.when_full = ir_variable(builder, ir_constant(0));
    make_rounds(&insertion);
    finish(&insertion);
    ir_end_if(builder, &acts);

    struct ir_operand own = ir_read(builder, insertion.stage);
    struct ir_operand theirs = ir_binary(builder, IR_SHUFFLE, own, actor);
    struct ir_operand too_late = ir_select(builder, only_new, ir_constant(-EEXIST), theirs);

    theirs = ir_select(builder, ir_is_zero(theirs), too_late, theirs);
    return ir_select(builder, ir_test(own, IR_EQ, ir_constant(ABSENT)), theirs, own);
}
