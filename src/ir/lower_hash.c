/* The helpers that look up, update and delete in a hash map. */
#include "ir/lower_hash.h"

#include "abi/helper.h"

static struct ir_wide lookup(const struct hash_site *site)
{
    struct ir_operand link = hash_site_find_quickly(site);
    struct ir_wide value = {hash_site_value(site, link), ir_constant(SPACE_MAPS)};

    return ir_select_wide(site->builder, ir_is_zero(link), ir_wide_constant(0), value);
}

static struct ir_operand update_and_count(const struct call *call, const struct hash_site *site,
                                          struct ir_operand flags)
{
    struct ir_builder *builder = call->builder;
    struct ir_operand outcome = hash_site_update(site, call_pointee(call, VALUE_ARGUMENT), flags);
    struct ir_operand spared = ir_select(builder, ir_test(outcome, IR_EQ, ir_constant(-EBUSY)),
                                         ir_constant(0), ir_with(builder, IR_XOR, outcome, -E2BIG));

    lower_count_loss(call->lowering, call->map, LOSS_FULL, spared);
    return ir_select(builder, hash_site_leads_on(site, outcome), ir_constant(0), outcome);
}

static struct ir_operand update(const struct call *call, const struct hash_site *site)
{
    struct ir_builder *builder = call->builder;
    struct ir_wide flags = call_argument(call, FLAGS_ARGUMENT);
    struct ir_test bad_flags =
        ir_compare(builder, EBPF_GT, true, flags, ir_wide_constant(HASH_IF_PRESENT));
    struct ir_operand refusal = ir_constant(0);

    /* Many probes make sure of their entry this way in every thread. */
    if (ir_is(flags.low, HASH_IF_NEW) && !hash_is_pinned(call->map))
        refusal = ir_select(builder, ir_is_zero(hash_site_find_quickly(site)), refusal,
                            ir_constant(-EEXIST));
    refusal = ir_select(builder, bad_flags, ir_constant(-EINVAL), refusal);
    if (ir_is(refusal, 0))
        return update_and_count(call, site, flags.low);

    struct ir_variable status = ir_variable(builder, refusal);
    struct ir_branch accepted = ir_if(builder, ir_is_zero(refusal));

    ir_assign(builder, status, update_and_count(call, site, flags.low));
    ir_end_if(builder, &accepted);
    return ir_read(builder, status);
}

struct ir_wide lower_hash(const struct call *call)
{
    struct ir_builder *builder = call->builder;
    struct hash_site site = hash_site_of(call->lowering, call->map);

    hash_site_pin(&site);
    hash_site_read_key(&site, call_pointee(call, KEY_ARGUMENT));
    if (call->step->helper == HELPER_MAP_LOOKUP)
        return lookup(&site);

    struct ir_operand status = call->step->helper == HELPER_MAP_UPDATE
                                   ? update(call, &site)
                                   : ir_select(builder, ir_is_zero(hash_site_delete(&site)),
                                               ir_constant(-ENOENT), ir_constant(0));
    return ir_sign_extend(builder, ir_widen(status), 4);
}
