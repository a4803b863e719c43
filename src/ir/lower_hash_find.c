/* Searching a hash map. */
#include "ir/lower_hash.h"

enum { CACHED_STEPS = 16 };

/* What a look at one node shows. */
struct sight {
    struct ir_operand differs; /* 0 if it holds the key */
    struct ir_operand next;
};

static struct ir_operand add_difference(struct ir_builder *builder, struct ir_operand differs,
                                        struct ir_operand a, struct ir_operand b)
{
    return ir_binary(builder, IR_OR, differs, ir_binary(builder, IR_XOR, a, b));
}

static struct sight look_afresh(const struct hash_site *site, struct ir_operand link)
{
    struct ir_builder *builder = site->builder;
    struct ir_operand always = ir_constant(0);
    struct sight sight = {
        .next = hash_site_load(site, HASH_NODE_FIELD(site, link, next), 4, always).low};

    for (uint32_t i = 0; i < site->shape.key_words; i++) {
        struct ir_wide word =
            hash_site_load(site, hash_site_key_word(site, link, i), i ? 4 : 8, always);

        sight.differs = add_difference(builder, sight.differs, word.low, site->key[i]);
        if (!i)
            sight.differs = ir_or_where(builder, sight.differs, ir_is_zero(word.high));
    }
    return sight;
}

struct hash_search hash_site_search(const struct hash_site *site, struct ir_operand head)
{
    struct ir_builder *builder = site->builder;
    struct ir_variable found = ir_variable(builder, ir_constant(0));
    struct ir_variable rest = ir_variable(builder, head);
    struct ir_loop loop = ir_loop(builder, HASH_MAX_STEPS);
    struct ir_operand link = ir_read(builder, rest);

    ir_loop_while(builder, &loop, hash_site_leads_on(site, link));

    struct sight sight = look_afresh(site, link);
    ir_assign(builder, found, ir_select(builder, ir_is_zero(sight.differs), link, ir_constant(0)));
    /* A chain that takes every step counts as too long, so that it does not grow past them. */
    ir_assign(builder, rest,
              ir_select(builder, ir_test(loop.round, IR_EQ, ir_constant(HASH_MAX_STEPS - 1)), link,
                        ir_with(builder, IR_AND, sight.next, ~HASH_LINK_FROZEN)));
    ir_loop_while(builder, &loop, ir_is_not_zero(sight.differs));
    ir_end_loop(builder, &loop);

    struct hash_search search = {.found = ir_read(builder, found)};
    search.rest = ir_read(builder, rest);
    return search;
}

struct ir_operand hash_site_find(const struct hash_site *site)
{
    return hash_site_search(site, hash_site_load(site, site->bucket, 4, ir_constant(0)).low).found;
}

static struct ir_wide load_cached(const struct hash_site *site, struct ir_operand address,
                                  unsigned size)
{
    return lower_access(site->lowering,
                        (struct ir_insn){IR_LOAD, IR_CACHED, .space = IR_MAPS, .size = size},
                        address, true);
}

/* Each word may be from another time in this launch. But if every tag names the use of the node
 * that its state calls sealed, then it held this key in a chain during the launch, and the host
 * will not let it be reused before the launch has ended. */
static struct sight look_in_cache(const struct hash_site *site, struct ir_operand link)
{
    struct ir_builder *builder = site->builder;
    struct ir_wide start = load_cached(site, HASH_NODE_FIELD(site, link, next), 8);
    struct ir_operand tag = ir_with(builder, IR_XOR, start.high, HASH_SEALED);
    struct sight sight = {.next = start.low};

    for (uint32_t i = 0; i < site->shape.key_words; i++) {
        struct ir_wide word = load_cached(site, hash_site_key_word(site, link, i), 8);

        sight.differs = add_difference(builder, sight.differs, word.low, site->key[i]);
        sight.differs = add_difference(builder, sight.differs, word.high, tag);
    }
    return sight;
}

/* Looking at link 0 is harmless: the bytes before the nodes are the index's, and it finds 0. */
static struct ir_operand step_in_cache(const struct hash_site *site, struct ir_operand link,
                                       struct ir_variable found)
{
    struct ir_builder *builder = site->builder;
    struct ir_test in_range = ir_test(link, IR_LE, ir_constant(site->shape.node_count));

    link = ir_select(builder, in_range, link, ir_constant(0));

    struct sight sight = look_in_cache(site, link);
    ir_assign(builder, found, ir_select(builder, ir_is_zero(sight.differs), link, ir_constant(0)));
    return ir_select(builder, ir_is_zero(link), link, sight.next);
}

static void search_on_in_cache(const struct hash_site *site, struct ir_operand second,
                               struct ir_variable found)
{
    struct ir_builder *builder = site->builder;
    struct ir_variable rest = ir_variable(builder, second);
    struct ir_loop loop = ir_loop(builder, CACHED_STEPS);
    struct ir_operand link = ir_read(builder, rest);

    ir_loop_while(builder, &loop, ir_is_not_zero(link));
    ir_assign(builder, rest, step_in_cache(site, link, found));
    ir_loop_while(builder, &loop, ir_is_zero(ir_read(builder, found)));
    ir_end_loop(builder, &loop);
}

/* A miss in the cache proves nothing. A fence drops the stale lines, for the warps to come. */
static void search_past_cache(const struct hash_site *site, struct ir_variable found)
{
    struct ir_builder *builder = site->builder;
    struct ir_branch missed = ir_if_rarely(builder, ir_is_zero(ir_read(builder, found)));
    struct ir_operand link = hash_site_find(site);
    struct ir_branch stale = ir_if_rarely(builder, ir_is_not_zero(link));

    ir_assign(builder, found, link);
    hash_site_fence(site);
    ir_end_if(builder, &stale);
    ir_end_if(builder, &missed);
}

/* Fresh loads of a key that the whole GPU wants would queue at one line of the L2 cache. */
struct ir_operand hash_site_find_quickly(const struct hash_site *site)
{
    struct ir_builder *builder = site->builder;

    if (hash_is_pinned(site->map))
        return hash_site_find(site);

    struct ir_variable found = ir_variable(builder, ir_constant(0));
    struct ir_operand second = step_in_cache(site, load_cached(site, site->bucket, 4).low, found);
    struct ir_branch not_first = ir_if_rarely(builder, ir_is_zero(ir_read(builder, found)));

    search_on_in_cache(site, second, found);
    search_past_cache(site, found);
    ir_end_if(builder, &not_first);
    return ir_read(builder, found);
}
