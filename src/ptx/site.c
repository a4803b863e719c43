#include "ptx/site.h"

#include "base/util.h"

enum { WARP_LANES = 32, ROW_BYTES = 16 };

static const char unknown_form[] = "its form is not known";

/* An instruction that is being read, and its first site. */
struct reading {
    const struct ptx_walk *walk;
    const struct ptx_instruction *instruction;
    struct ptx_site *site;
};

/* The state space of an instruction's first address, or of its second. */
static enum ptx_space named_space(const struct ptx_instruction *instruction, unsigned index)
{
    for (unsigned i = 0; i < instruction->modifier_count; i++) {
        enum ptx_space space = ptx_space_named(instruction->modifiers[i]);

        if (space && !index--)
            return space;
    }
    return PTX_GENERIC_SPACE;
}

static unsigned named_number(const struct ptx_instruction *instruction,
                             unsigned (*read)(struct ptx_span))
{
    for (unsigned i = instruction->modifier_count; i--;) {
        if (read(instruction->modifiers[i]))
            return read(instruction->modifiers[i]);
    }
    return 0;
}

/* Returns the space, which a variable decides if the instruction does not. */
static enum ptx_space take_address(const struct reading *reading, struct ptx_site *site,
                                   unsigned operand, enum ptx_space space)
{
    static const uint8_t spaces[] = {[PTX_GENERIC_SPACE] = SITE_GENERIC,
                                     [PTX_GLOBAL_SPACE] = SITE_GLOBAL,
                                     [PTX_SHARED_SPACE] = SITE_SHARED,
                                     [PTX_LOCAL_SPACE] = SITE_LOCAL};
    const struct ptx_operand *address = ptx_operand(reading->instruction, operand);

    if (address && address->kind == PTX_ADDRESS)
        address = ptx_part(reading->instruction, address, 0);
    else if (address && address->kind != PTX_ELEMENT)
        address = NULL;

    const struct ptx_variable *variable =
        address ? ptx_walk_variable(reading->walk, address) : NULL;

    if (!variable && (!address || address->kind != PTX_INTEGER))
        site->problem = unknown_form;
    if (!space && variable && variable->space != PTX_REG_SPACE)
        space = variable->space;
    site->address = address;
    site->address_is_generic = !space;
    site->shape.space = spaces[space];
    return space;
}

/* For instructions whose generic addresses must lie in one space. */
static void know_space(struct ptx_site *site, enum site_space space)
{
    if (site->shape.space == SITE_GENERIC)
        site->shape.space = space;
}

/* A vector is a list of that length, or a register of its type. */
static bool has_elements(const struct reading *reading, const struct ptx_operand *value,
                         unsigned count)
{
    const struct ptx_variable *variable = ptx_walk_variable(reading->walk, value);

    if (value->kind == PTX_VECTOR)
        return ptx_part(reading->instruction, value, count - 1);
    return count == 1 ||
           (variable && variable->elements == count && ptx_same(value->text, value->name));
}

/* An access to one value or vector, which follows the address if the lane gives it. */
static unsigned read_plain(const struct reading *reading, unsigned address)
{
    const struct ptx_instruction *instruction = reading->instruction;
    struct ptx_site *site = reading->site;
    enum ptx_space space = named_space(instruction, 0);
    unsigned count = max_u64(named_number(instruction, ptx_vector_length), 1);

    if (space != PTX_PARAM_SPACE && space != PTX_CONST_SPACE)
        space = take_address(reading, site, address, space);
    if (space == PTX_PARAM_SPACE || space == PTX_CONST_SPACE)
        return 0;
    site->element_bits = named_number(instruction, ptx_type_bits);
    site->shape.size = site->element_bits / 8 * count;
    if (site->shape.access != SITE_READ)
        site->value = ptx_operand(instruction, address + 1 + ptx_has(instruction, ".cas"));
    site->shape.has_value = site->value != NULL;
    if (site->value && !has_elements(reading, site->value, count))
        site->problem = unknown_form;
    if (ptx_has(instruction, ".async") && !ptx_has(instruction, ".release"))
        know_space(site, SITE_SHARED);
    if (ptx_is(instruction->opcode, "multimem"))
        know_space(site, SITE_GLOBAL);
    return 1;
}

static unsigned read_address_first(const struct reading *reading)
{
    return read_plain(reading, 0);
}

static unsigned read_result_first(const struct reading *reading)
{
    return read_plain(reading, 1);
}

static unsigned read_matrix(const struct reading *reading)
{
    const struct ptx_instruction *instruction = reading->instruction;
    struct ptx_site *site = reading->site;
    unsigned matrices = ptx_has(instruction, ".x4") ? 4 : ptx_has(instruction, ".x2") ? 2 : 1;

    take_address(reading, site, site->shape.access == SITE_READ, named_space(instruction, 0));
    know_space(site, SITE_SHARED);
    site->shape.size = ROW_BYTES;
    site->lanes = matrices * (ptx_has(instruction, ".m16n16") ? 16 : 8) % WARP_LANES;
    return 1;
}

static unsigned read_tile(const struct reading *reading)
{
    static const struct {
        const char *name;
        uint8_t m, n, k;
    } shapes[] = {
        {".m16n16k16", 16, 16, 16}, {".m8n32k16", 8, 32, 16}, {".m32n8k16", 32, 8, 16},
        {".m16n16k8", 16, 16, 8},   {".m8n8k4", 8, 8, 4},     {".m8n8k32", 8, 8, 32},
        {".m8n8k128", 8, 8, 128},
    };
    const struct ptx_instruction *instruction = reading->instruction;
    struct ptx_site *site = reading->site;
    struct ptx_tile *tile = &site->tile;

    take_address(reading, site, site->shape.access == SITE_READ, named_space(instruction, 0));
    tile->element_bits = named_number(instruction, ptx_type_bits);
    tile->stride = ptx_operand(instruction, 2);
    for (size_t i = 0; i < ARRAY_COUNT(shapes); i++) {
        if (!ptx_has(instruction, shapes[i].name))
            continue;

        unsigned rows = ptx_has(instruction, ".b") ? shapes[i].k : shapes[i].m;
        unsigned columns = ptx_has(instruction, ".a") ? shapes[i].k : shapes[i].n;
        bool by_rows = ptx_has(instruction, ".row");

        tile->lines = by_rows ? rows : columns;
        tile->line_bytes = (by_rows ? columns : rows) * tile->element_bits / 8;
        if (tile->lines <= WARP_LANES)
            site->shape.size = min_u64(tile->lines * tile->line_bytes / WARP_LANES, 64);
    }
    return 1;
}

/* cp.async [to], [from], size, then perhaps a source size or a predicate, then a cache policy. */
static unsigned read_copy(const struct reading *reading)
{
    const struct ptx_instruction *instruction = reading->instruction;
    const struct ptx_operand *size = ptx_operand(instruction, 2);
    const struct ptx_operand *source = ptx_operand(instruction, 3);
    struct ptx_site *read = &reading->site[0], *write = &reading->site[1];

    if (ptx_has(instruction, ".L2::cache_hint") && !ptx_operand(instruction, 4))
        source = NULL;
    if (size && size->kind == PTX_INTEGER && size->value <= SITE_MAX_SIZE)
        read->shape.size = size->value;
    *write = *read;
    write->shape.access = SITE_WRITE;
    take_address(reading, write, 0, PTX_SHARED_SPACE);
    take_address(reading, read, 1, PTX_GLOBAL_SPACE);
    if (!source || (source->kind == PTX_INTEGER && source->value == read->shape.size))
        return 2;

    const struct ptx_variable *variable = ptx_walk_variable(reading->walk, source);

    if (variable && variable->bits == 1) {
        read->skips = source;
    } else {
        read->size = source;
        read->skips_empty = true;
        read->shape.size = SITE_SIZE_VARIES;
    }
    return 2;
}

/* The site is the side in global memory, if there is one. */
static unsigned read_bulk(const struct reading *reading)
{
    const struct ptx_instruction *instruction = reading->instruction;
    struct ptx_site *site = reading->site;
    bool loads = named_space(instruction, 1) == PTX_GLOBAL_SPACE;

    if (loads)
        site->shape.access = SITE_READ;
    if (ptx_has(instruction, ".tensor")) {
        ptx_read_tensor_site(reading->walk, site);
        return 1;
    }
    take_address(reading, site, loads, named_space(instruction, loads));
    know_space(site, SITE_SHARED);
    site->size = ptx_operand(instruction, ptx_is(instruction->opcode, "st") ? 1 : 2);
    site->shape.size = SITE_SIZE_VARIES;
    if (!site->size)
        site->problem = unknown_form;
    return 1;
}

static unsigned read_nothing(const struct reading *reading)
{
    (void)reading;
    return 0;
}

static const char textures[] = "it goes through a texture or surface";
static const char tensor_memory[] = "tensor memory has no addresses that a probe could get";

/* The first row whose opcode and modifiers the instruction starts with decides. */
static const struct form {
    const char *name;
    uint8_t site_class, access;
    unsigned (*read)(const struct reading *reading);
    const char *problem;
} forms[] = {
    {"ld", SITE_MEMORY, SITE_READ, .read = read_result_first},
    {"ldu", SITE_MEMORY, SITE_READ, .read = read_result_first},
    {"st.bulk", SITE_BULK, SITE_WRITE, .read = read_bulk},
    {"st.async", SITE_MEMORY, SITE_WRITE, .read = read_address_first},
    {"st", SITE_MEMORY, SITE_WRITE, .read = read_address_first},
    {"atom", SITE_ATOMIC, SITE_UPDATE, .read = read_result_first},
    {"red.async", SITE_ATOMIC, SITE_UPDATE, .read = read_address_first},
    {"red", SITE_ATOMIC, SITE_UPDATE, .read = read_address_first},
    {"multimem.ld_reduce", SITE_MEMORY, SITE_READ, .read = read_result_first},
    {"multimem.st", SITE_MEMORY, SITE_WRITE, .read = read_address_first},
    {"multimem.red", SITE_ATOMIC, SITE_UPDATE, .read = read_address_first},
    {"multimem", SITE_BULK, .problem = unknown_form},
    {"ldmatrix", SITE_MEMORY, SITE_READ, .read = read_matrix},
    {"stmatrix", SITE_MEMORY, SITE_WRITE, .read = read_matrix},
    {"wmma.load", SITE_MEMORY, SITE_READ, .read = read_tile},
    {"wmma.store", SITE_MEMORY, SITE_WRITE, .read = read_tile},
    {"cp.async.bulk.prefetch", .read = read_nothing},
    {"cp.async.bulk.commit_group", .read = read_nothing},
    {"cp.async.bulk.wait_group", .read = read_nothing},
    {"cp.async.bulk", SITE_BULK, SITE_WRITE, .read = read_bulk},
    {"cp.reduce.async.bulk", SITE_BULK, SITE_UPDATE, .read = read_bulk},
    {"cp.async.commit_group", .read = read_nothing},
    {"cp.async.wait_group", .read = read_nothing},
    {"cp.async.wait_all", .read = read_nothing},
    {"cp.async.mbarrier", .read = read_nothing},
    {"cp.async", SITE_MEMORY, SITE_READ, .read = read_copy},
    {"bar.warp", .read = read_nothing},
    {"bar", .site_class = SITE_BARRIER},
    {"barrier", .site_class = SITE_BARRIER},
    {"mbarrier.init", .read = read_nothing},
    {"mbarrier.inval", .read = read_nothing},
    {"mbarrier.pending_count", .read = read_nothing},
    {"mbarrier", .site_class = SITE_BARRIER},
    {"mma", .site_class = SITE_MMA},
    {"wmma.mma", .site_class = SITE_MMA},
    {"wgmma.mma_async", .site_class = SITE_MMA},
    {"tcgen05.mma", .site_class = SITE_MMA},
    {"bra", .site_class = SITE_BRANCH},
    {"brx", .site_class = SITE_BRANCH},
    {"tex", SITE_MEMORY, .problem = textures},
    {"tld4", SITE_MEMORY, .problem = textures},
    {"suld", SITE_MEMORY, .problem = textures},
    {"sust", SITE_MEMORY, .problem = textures},
    {"sured", SITE_ATOMIC, .problem = textures},
    {"tensormap", SITE_MEMORY, .problem = "the layout of a tensor map is not known"},
    {"tcgen05.ld", SITE_MEMORY, .problem = tensor_memory},
    {"tcgen05.st", SITE_MEMORY, .problem = tensor_memory},
    {"tcgen05.cp", SITE_BULK, .problem = tensor_memory},
};

/* What is strong and names no scope has the device's; on multimem addresses, the system's. */
static enum site_scope named_scope(const struct ptx_instruction *instruction,
                                   struct site_shape shape)
{
    bool is_multimem = ptx_is(instruction->opcode, "multimem");

    if (ptx_has(instruction, ".sys .volatile"))
        return SITE_SYSTEM_SCOPE;
    if (ptx_has(instruction, ".gpu"))
        return SITE_DEVICE_SCOPE;
    if (ptx_has(instruction, ".cta .cluster"))
        return SITE_BLOCK_SCOPE;
    if (shape.access != SITE_UPDATE)
        return SITE_NO_SCOPE;
    return is_multimem ? SITE_SYSTEM_SCOPE : SITE_DEVICE_SCOPE;
}

static bool starts_like(const struct ptx_instruction *instruction, const char *name)
{
    struct ptx_span part = instruction->opcode;

    for (unsigned i = 0;; part = instruction->modifiers[i++]) {
        if (*name != *part.at || strncmp(name, part.at, part.length) != 0)
            return false;
        name += part.length;
        if (*name != '.' || i == instruction->modifier_count)
            return !*name;
    }
}

unsigned ptx_find_sites(const struct ptx_walk *walk, struct ptx_site sites[PTX_MAX_SITES])
{
    const struct form *form = forms;

    while (!starts_like(&walk->instruction, form->name)) {
        if (++form == forms + ARRAY_COUNT(forms))
            return 0;
    }
    sites[0] = (struct ptx_site){{.site_class = form->site_class, .access = form->access},
                                 form->name,
                                 .problem = form->problem};

    unsigned count =
        form->read ? form->read(&(struct reading){walk, &walk->instruction, sites}) : 1;

    for (unsigned i = 0; i < count; i++) {
        struct site_shape *shape = &sites[i].shape;

        shape->scope = site_scope_in(*shape, named_scope(&walk->instruction, *shape));
        if (!sites[i].problem && site_shape_number(*shape) == SITE_SHAPES)
            sites[i].problem = unknown_form;
    }
    return count;
}
