#include <string.h>

#include "sass/flow_graph.h"
#include "sass/read_access.h"

enum { ALL_LANES = 32, BULK_SIZE_MASK = 0xffff, BULK_SIZE_SHIFT = 4 };
enum { BIT_FILLS_ZEROES = 82, BIT_IM2COL = 82 };

static const struct sass_address no_address = {.base = SASS_RZ, .uniform = SASS_URZ};

/* One instruction's sites. They start with what all have in common. */
struct found {
    struct sass_found_site sites[2];
    unsigned count;
};

static bool is_named(const struct sass_operation *operation, const char *name)
{
    return !strcmp(operation->name, name);
}

/* SITE_CLASSES if it is no site. */
static enum site_class class_of(struct sass_word word)
{
    unsigned number = sass_get(word, SASS_OPERATION);
    const struct sass_operation *operation = &sass_operations[number];

    switch (operation->layout) {
    case LAYOUT_FORMS:
        return SITE_CLASSES;
    case LAYOUT_ACCESS:
        return sass_access_updates(word) ? SITE_ATOMIC : SITE_MEMORY;
    case LAYOUT_IMAGE:
        if (is_named(operation, "TXQ"))
            return SITE_CLASSES;
        return is_named(operation, "SUATOM") || is_named(operation, "SURED") ? SITE_ATOMIC
                                                                             : SITE_MEMORY;
    case LAYOUT_MATRIX:
    case LAYOUT_WARPGROUP:
        return SITE_MMA;
    default:
        break;
    }
    switch (number) {
    case OP_UTMALDG:
    case OP_UTMASTG:
    case OP_UTMAREDG:
    case OP_UBLKCP:
    case OP_UBLKRED:
        return SITE_BULK;
    case OP_BAR:
    case OP_UCGABAR:
    case OP_SYNCS:
        return SITE_BARRIER;
    case OP_BRA: /* but for the endless loop that follows the code */
        return sass_branch_distance(word) == -(int)sizeof word ? SITE_CLASSES : SITE_BRANCH;
    case OP_BRX:
    case OP_BRXU:
    case OP_JMP:
    case OP_JMX:
    case OP_JMXU:
        return SITE_BRANCH;
    default: /* every access that is known is numbered from here on, or is a matrix's */
        return !operation->name && number > OP_LAST_CONTROL ? SITE_MEMORY : SITE_CLASSES;
    }
}

static void describe_copy(struct sass_word word, const struct sass_access *access,
                          struct found *found)
{
    struct sass_found_site *read = &found->sites[0], *write = &found->sites[1];

    *write = *read;
    write->shape.space = SITE_SHARED;
    write->shape.access = SITE_WRITE;
    write->address = access->destination;
    found->count = 2;

    read->also.code = sass_get(word, SASS_SECOND_GUARD);
    if (sass_bit(word, BIT_FILLS_ZEROES)) {
        read->shape.size = SITE_SIZE_VARIES;
        read->size_mask = access->size - 1;
    }
}

static void describe_access(struct sass_word word, struct found *found)
{
    struct sass_found_site *site = found->sites;
    unsigned operation = sass_get(word, SASS_OPERATION);
    struct sass_access access;

    if (!sass_read_access(word, &access)) {
        site->uncovered = "its form is unknown";
        return;
    }
    site->uncovered = access.oddity;
    site->shape.space = access.space;
    site->shape.access = access.access;
    site->shape.scope = site_scope_in(site->shape, access.scope);
    site->shape.size = access.size;
    site->shape.has_value = access.data_count && !access.rows;
    site->address = access.address;
    site->value = site->shape.has_value ? access.data : SASS_RZ;
    site->lanes = access.rows ? access.rows : ALL_LANES;
    if (operation == OP_LDGSTS)
        describe_copy(word, &access, found);
    else if (operation == OP_LDG || operation == OP_LD)
        site->also.code = sass_get(word, SASS_FIELD(64, 4)) ^ SASS_ALWAYS;
}

/* One operand is the map's address. The other is a run of registers: the address in shared memory,
 * for a load its barrier, and then the coordinates. */
static void describe_tensor(struct sass_word word, enum site_access access,
                            struct sass_found_site *site)
{
    unsigned rank = sass_get(word, SASS_FIELD(79, 3)) + 1;
    unsigned map = sass_get(word, SASS_FIELD(FIELD_A, 6));
    unsigned first = sass_get(word, SASS_FIELD(FIELD_B, 6)) + (access == SITE_READ ? 2 : 1);
    enum site_tensor_mode mode = sass_bit(word, BIT_IM2COL) ? SITE_IM2COL : SITE_TILED;

    if (map + 2 > SASS_URZ || first + rank > SASS_URZ)
        mode = SITE_OTHER_MODE;
    site->shape = site_tensor_shape(access, rank, mode);
    if (site_shape_number(site->shape) == SITE_SHAPES)
        site->uncovered = "its form is unknown";
    site->tensor[TENSOR_MAP_LOW] = map;
    site->tensor[TENSOR_MAP_HIGH] = map + 1;
    for (unsigned i = 0; i < SITE_MAX_RANK; i++)
        site->tensor[TENSOR_COORDINATES + i] = first + i;
    site->tensor[TENSOR_OFFSETS] = sass_get(word, SASS_FIELD(FIELD_C, 6));
}

/* The site is the copy's global side, or its destination if it has none. */
static void describe_bulk(struct sass_word word, struct sass_found_site *site)
{
    unsigned operation = sass_get(word, SASS_OPERATION);
    bool to_shared = sass_bit(word, 73), from_shared = sass_bit(word, 74);
    bool is_tensor = operation != OP_UBLKCP && operation != OP_UBLKRED;
    enum site_access access =
        (is_tensor ? operation == OP_UTMASTG : from_shared) ? SITE_WRITE : SITE_READ;

    if (operation == OP_UBLKRED || operation == OP_UTMAREDG)
        access = SITE_UPDATE;
    if (is_tensor) {
        describe_tensor(word, access, site);
        return;
    }
    site->shape.space = to_shared && from_shared ? SITE_SHARED : SITE_GLOBAL;
    site->shape.access = access;
    if (access == SITE_UPDATE)
        site->shape.scope = site_scope_in(site->shape, SITE_DEVICE_SCOPE);
    site->shape.size = SITE_SIZE_VARIES;
    site->address.uniform = sass_get(word, SASS_FIELD(from_shared ? FIELD_B : FIELD_A, 6));
    site->address.wide = site->shape.space == SITE_GLOBAL;
    site->size_uniform = sass_get(word, SASS_FIELD(FIELD_C, 6));
    site->size_mask = BULK_SIZE_MASK;
    site->size_shift = BULK_SIZE_SHIFT;
    if (site->size_uniform == SASS_URZ)
        site->shape.size = 0;
}

static void describe_branch(struct sass_word word, struct sass_found_site *site)
{
    if (sass_get(word, SASS_OPERATION) != OP_BRA)
        site->uncovered = "it is an indirect branch";
    else if (sass_get(word, SASS_FIELD(32, 2)))
        site->uncovered = "it branches on a test of the whole warp";
    site->also.code = sass_get(word, SASS_SECOND_GUARD);
}

static void describe(struct sass_word word, enum site_class site_class, struct found *found)
{
    const struct sass_operation *operation = &sass_operations[sass_get(word, SASS_OPERATION)];
    struct sass_found_site *site = found->sites;

    *site = (struct sass_found_site){
        .opcode = operation->name ? operation->name : "unknown",
        .shape.site_class = site_class,
        .guard = {sass_get(word, SASS_GUARD), operation->traits & FOR_WARP},
        .also.code = SASS_ALWAYS,
        .lanes = ALL_LANES,
        .once_for_warp = site_class == SITE_BULK,
        .address = no_address,
        .value = SASS_RZ,
        .size_uniform = SASS_URZ,
    };
    found->count = 1;
    if (!operation->name)
        site->uncovered = "its opcode is unknown";
    else if (operation->layout == LAYOUT_IMAGE)
        site->uncovered = "a texture or surface has no address";
    else if (operation->layout == LAYOUT_ACCESS)
        describe_access(word, found);
    else if (site_class == SITE_BULK)
        describe_bulk(word, site);
    else if (site_class == SITE_BRANCH)
        describe_branch(word, site);
}

int sass_find_sites(const struct sass_function *function, unsigned classes,
                    struct sass_analysis *out, struct error *error)
{
    bool in_collective = false;

    out->sites.count = 0;
    for (size_t at = 0; at < function->count; at++) {
        struct sass_word word = function->words[at];
        enum site_class site_class = class_of(word);
        struct found found;

        if (sass_starts_collective(word))
            in_collective = true;
        else if (sass_get(word, SASS_OPERATION) == OP_ENDCOLLECTIVE)
            in_collective = false;
        if (site_class == SITE_CLASSES || !(classes >> site_class & 1) ||
            sass_get(word, SASS_GUARD) == SASS_NEVER)
            continue;
        describe(word, site_class, &found);
        for (struct sass_found_site *site = found.sites; site < found.sites + found.count; site++) {
            site->at = at;
            if (in_collective)
                site->uncovered = "it is where a diverged warp meets for one instruction";
            if (!vec_push(&out->sites, *site))
                return error_no_memory(error);
        }
    }
    return 0;
}
