#include "ir/hash_service.h"

#include "abi/hash_request.h"
#include "ir/blocks.h"
#include "ir/lower_hash.h"

struct service {
    struct hash_site site;
    struct ir_builder *builder;
    struct pointer_facts facts; /* of the request */
    struct ir_operand request;
};

#define REQUEST_FIELD(service, field) request_place(service, offsetof(struct hash_request, field))

static struct place request_place(const struct service *service, uint32_t offset)
{
    return (struct place){
        &service->facts, {service->request, ir_constant(SPACE_MAPS)}, .skip = offset};
}

static struct ir_operand load(const struct service *service, struct place field)
{
    return lower_load(service->site.lowering, field, 4).low;
}

static struct ir_operand number_or_absent(const struct service *service, struct ir_operand link)
{
    return ir_select(service->builder, ir_is_zero(link), ir_constant(-ENOENT),
                     ir_with(service->builder, IR_SUB, link, 1));
}

static void zero_copies(const struct service *service, struct ir_operand link)
{
    const struct map *map = service->site.map;
    struct ir_builder *builder = service->builder;
    uint32_t piece = map_value_alignment(map);

    if (!map->layout.copies)
        return;

    struct ir_operand first = ir_with(builder, IR_ADD, hash_site_value(&service->site, link),
                                      map->layout.copies_offset - map->layout.offset);
    struct ir_loop copies = ir_loop(builder, map->layout.copies);
    struct ir_operand value = ir_binary(
        builder, IR_ADD, first, ir_with(builder, IR_MUL, copies.round, map->layout.copy_stride));
    struct ir_loop pieces = ir_loop(builder, map->value_size / piece);
    struct ir_operand at =
        ir_binary(builder, IR_ADD, value, ir_with(builder, IR_MUL, pieces.round, piece));

    hash_site_store(&service->site, at, piece, ir_wide_constant(0));
    ir_end_loop(builder, &pieces);
    ir_end_loop(builder, &copies);
}

static struct ir_operand find(const struct service *service)
{
    return number_or_absent(service, hash_site_find(&service->site));
}

static struct ir_operand update(const struct service *service)
{
    struct ir_builder *builder = service->builder;
    struct ir_operand flags = load(service, REQUEST_FIELD(service, flags));
    struct ir_variable result = ir_variable(builder, ir_constant(-EINVAL));
    struct ir_branch valid = ir_if(builder, ir_test(flags, IR_LE, ir_constant(HASH_IF_PRESENT)));
    struct ir_operand outcome =
        hash_site_update(&service->site, REQUEST_FIELD(service, value), flags);

    ir_assign(builder, result, outcome);

    struct ir_branch overwrote = ir_if(builder, hash_site_leads_on(&service->site, outcome));
    zero_copies(service, outcome);
    ir_assign(builder, result, ir_constant(0));
    ir_end_if(builder, &overwrote);
    ir_end_if(builder, &valid);
    return ir_read(builder, result);
}

static struct ir_operand erase(const struct service *service)
{
    return number_or_absent(service, hash_site_delete(&service->site));
}

static struct ir_operand release(const struct service *service)
{
    const struct hash_site *site = &service->site;
    struct ir_builder *builder = service->builder;
    struct ir_operand link =
        ir_with(builder, IR_ADD, load(service, REQUEST_FIELD(service, number)), 1);
    struct ir_variable result = ir_variable(builder, ir_constant(-EBUSY));
    struct ir_branch exists = ir_if(builder, hash_site_leads_on(site, link));
    struct ir_operand state_at = HASH_NODE_FIELD(site, link, state);
    struct ir_operand state = hash_site_load(site, state_at, 4, ir_constant(0)).low;
    struct ir_branch retired =
        ir_if(builder, ir_is_not_zero(ir_with(builder, IR_AND, state, HASH_RETIRED)));

    zero_copies(service, link);
    hash_site_fence(site);
    hash_site_swap_if(site, state_at, state, ir_with(builder, IR_AND, state, -HASH_STATE_STEP),
                      ir_constant(0));
    ir_assign(builder, result, ir_constant(0));
    ir_end_if(builder, &retired);
    ir_end_if(builder, &exists);
    return ir_read(builder, result);
}

static void serve(struct service *service)
{
    static struct ir_operand (*const operations[])(const struct service *service) = {
        [HASH_FIND] = find,
        [HASH_UPDATE] = update,
        [HASH_DELETE] = erase,
        [HASH_RELEASE] = release};
    struct ir_builder *builder = service->builder;
    struct ir_operand operation = load(service, REQUEST_FIELD(service, operation));
    unsigned last = hash_is_pinned(service->site.map) ? HASH_DELETE : HASH_RELEASE;

    hash_site_pin(&service->site);
    hash_site_read_key(&service->site, REQUEST_FIELD(service, key));
    for (unsigned wanted = HASH_FIND; wanted <= last; wanted++) {
        struct ir_branch branch = ir_if(builder, ir_test(operation, IR_EQ, ir_constant(wanted)));
        struct ir_wide done = {ir_constant(HASH_NOTHING), operations[wanted](service)};

        lower_store(service->site.lowering, REQUEST_FIELD(service, operation), sizeof(uint64_t),
                    done);
        ir_end_if(builder, &branch);
    }
}

static void build(struct lowering *lowering, const struct map *map)
{
    struct ir_builder *builder = &lowering->builder;
    struct service service = {hash_site_of(lowering, map), builder,
                              .facts = {.maps = lower_map_bit(lowering, map), .alignment = 8}};
    const struct hash_shape *shape = &service.site.shape;
    struct ir_operand thread = ir_special(builder, IR_THREAD_INDEX, 0);

    lower_hash_use(lowering, map, true);
    service.request =
        ir_with(builder, IR_ADD, ir_with(builder, IR_MUL, thread, shape->request_bytes),
                hash_requests_offset(map));

    struct ir_branch has_request =
        ir_if(builder, ir_test(thread, IR_LT, ir_constant(shape->request_count)));
    serve(&service);
    ir_end_if(builder, &has_request);
    lower_hash_end(lowering);
}

int ir_hash_service(const struct map_set *maps, const struct map *map, struct ir_program *out,
                    struct error *error)
{
    struct lowering lowering = {.maps = maps};
    struct ir_builder *builder = &lowering.builder;

    *out = (struct ir_program){0};
    if (map_kind_of(map->type) != KIND_HASH || map_is_in_host_memory(map))
        return error_set(error, EINVAL, "map '%s' is not a hash map on the device", map->name);
    build(&lowering, map);
    *out = (struct ir_program){
        .insns = builder->insns.items,
        .insn_count = builder->insns.count,
        .value_count = builder->values.count + 1,
        .label_count = builder->label_count,
    };
    builder->insns = (ir_insn_list){0};

    bool built = !builder->out_of_room && ir_prune(out);
    ir_builder_free(builder);
    if (built)
        return 0;
    ir_program_free(out);
    return error_no_memory(error);
}
