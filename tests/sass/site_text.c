#include "sass/site_text.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"
#include "sass/operations.h"
#include "support/test.h"

enum { TEXT_BYTES = 200 };

/* Reads the sum in the brackets that text points into. */
static struct sass_address parse_address(const char *text)
{
    struct sass_address address = {.base = SASS_RZ, .uniform = SASS_URZ};

    for (; text[-1] != ']'; text += strcspn(text, "+]") + 1)
        if (*text == 'R') {
            address.base = isdigit(text[1]) ? strtol(text + 1, NULL, 10) : SASS_RZ;
        } else if (*text == 'U') {
            address.uniform = isdigit(text[2]) ? strtol(text + 2, NULL, 10) : SASS_URZ;
        } else {
            address.offset = (int32_t)strtol(text, NULL, 16);
        }
    return address;
}

/* The inside of the nth pair of brackets that is no descriptor. */
static const char *find_address(const char *text, unsigned nth)
{
    for (const char *at = text; (at = strchr(at, '[')); at++)
        if (at[-1] != 'c' && !nth--)
            return at + 1;
    fail_msg("no address in %s", text);
    return NULL;
}

static bool has_modifier(const char *mnemonic, const char *modifier)
{
    const char *at = strstr(mnemonic, modifier);

    return at && !isalnum(at[strlen(modifier)]);
}

static unsigned listed_size(const char *mnemonic)
{
    static const struct {
        const char *modifier;
        unsigned size;
    } sizes[] = {{".U8", 1},    {".S8", 1},    {".U16", 2},  {".S16", 2},  {".64", 8},
                 {".S64", 8},   {".F64", 8},   {"F32x2", 8}, {"F16x4", 8}, {".128", 16},
                 {"F32x4", 16}, {"F16x8", 16}, {".M88", 16}, {".MT88", 16}};

    for (size_t i = 0; i < ARRAY_COUNT(sizes); i++)
        if (has_modifier(mnemonic, sizes[i].modifier))
            return sizes[i].size;
    return 4;
}

static void spell_condition(struct sass_condition condition, char name[8])
{
    snprintf(name, 8, "%s%sP%c", condition.code & 8 ? "!" : "", condition.uniform ? "U" : "",
             "0123456T"[condition.code & 7]);
}

static bool is_last_operand(const char *text, const char *name)
{
    const char *last = strrchr(text, ',');

    return last && !strncmp(last + 2, name, strlen(name)) && !isalnum(last[2 + strlen(name)]);
}

static enum site_scope listed_scope(const struct sass_found_site *site, const char *mnemonic)
{
    if (!strstr(mnemonic, ".STRONG") && !strstr(mnemonic, ".MMIO"))
        return site->shape.access == SITE_UPDATE ? SITE_BLOCK_SCOPE : SITE_NO_SCOPE;
    if (has_modifier(mnemonic, ".SYS"))
        return SITE_SYSTEM_SCOPE;
    return has_modifier(mnemonic, ".GPU") ? SITE_DEVICE_SCOPE : SITE_BLOCK_SCOPE;
}

static const char *wrong_in_access(const struct sass_found_site *site, const char *mnemonic,
                                   const char *text)
{
    bool copies = !strcmp(site->opcode, "LDGSTS"), reads = site->shape.access == SITE_READ;
    const char *inside = find_address(text, copies && reads);
    struct sass_address listed = parse_address(inside);
    bool wide = site->shape.space == SITE_GLOBAL || site->shape.space == SITE_GENERIC;
    unsigned size = site->shape.size == SITE_SIZE_VARIES ? site->size_mask + 1 : site->shape.size;
    bool is_matrix = strstr(mnemonic, "SM.16");
    char name[16];

    if (listed.base != site->address.base || listed.uniform != site->address.uniform ||
        listed.offset != site->address.offset || wide != site->address.wide ||
        (wide && !strstr(inside, ".U32")) != site->address.base_is_pair)
        return "address";
    if (size != listed_size(mnemonic) ||
        (site->shape.size == SITE_SIZE_VARIES) != (reads && strstr(mnemonic, ".ZFILL")))
        return "size";
    if (site->lanes != (!is_matrix || has_modifier(mnemonic, ".4") ? 32
                        : has_modifier(mnemonic, ".2")             ? 16
                                                                   : 8))
        return "lanes";
    if (site->shape.scope != listed_scope(site, mnemonic))
        return "scope";
    snprintf(name, sizeof name, site->value == SASS_RZ ? "RZ" : "R%u", site->value);
    if (site->shape.has_value && !is_last_operand(text, name))
        return "value";
    spell_condition(site->also, name);
    if (site->also.code == SASS_ALWAYS ? reads && strchr(strrchr(text, ']'), 'P') != NULL
                                       : !is_last_operand(text, name))
        return "predicate";
    return NULL;
}

/* A load's coordinates follow two other registers, and a store's follow one. */
static const char *wrong_in_tensor(const struct sass_found_site *site, const char *text)
{
    const uint8_t *registers = site->tensor;
    bool loads = strstr(text, "UTMALDG"), is_im2col = strstr(text, ".IM2COL");
    char name[32];

    snprintf(name, sizeof name, ".%uD", site->shape.tensor_rank);
    if (!strstr(text, name) || site->shape.tensor_mode != (is_im2col ? SITE_IM2COL : SITE_TILED))
        return "rank or mode";
    snprintf(name, sizeof name, loads && is_im2col ? "[UR%u], [UR%u], UR%u" : "[UR%u], [UR%u]",
             registers[TENSOR_COORDINATES] - 1 - loads, registers[TENSOR_MAP_LOW],
             registers[TENSOR_OFFSETS]);
    return strstr(text, name) ? NULL : "tensor operands";
}

static const char *wrong_in_bulk(const struct sass_found_site *site, const char *text)
{
    char name[16];

    if (site->shape.size != SITE_SIZE_VARIES)
        return strstr(text, "UTMA") ? wrong_in_tensor(site, text) : "size";
    if (parse_address(find_address(text, strstr(text, ".S.G") != NULL)).uniform !=
        site->address.uniform)
        return "address";
    snprintf(name, sizeof name, "], UR%u", site->size_uniform);
    return strstr(text, name) ? NULL : "size";
}

const char *wrong_in_site(const struct sass_found_site *site, const char *text)
{
    char guard[8] = "PT", mnemonic[TEXT_BYTES], name[8];

    if (sscanf(text, "@%7s %199s", guard, mnemonic) != 2)
        sscanf(text, "%199s", mnemonic);
    if (strncmp(mnemonic, site->opcode, strlen(site->opcode)) != 0 ||
        isalnum(mnemonic[strlen(site->opcode)]))
        return "opcode";
    if (site->uncovered)
        return NULL;
    if (site_shape_number(site->shape) == SITE_SHAPES)
        return "shape";
    spell_condition(site->guard, name);
    if (strcmp(guard, site->guard.code == SASS_ALWAYS ? "PT" : name) != 0)
        return "guard";
    switch (site->shape.site_class) {
    case SITE_MEMORY:
    case SITE_ATOMIC:
        return wrong_in_access(site, mnemonic, text);
    case SITE_BULK:
        return wrong_in_bulk(site, text);
    case SITE_BRANCH:
        spell_condition(site->also, name);
        return (site->also.code == SASS_ALWAYS ? !strchr(text, ',')
                                               : strstr(strstr(text, "BRA"), name) != NULL)
                   ? NULL
                   : "predicate";
    default:
        return NULL;
    }
}

bool looks_like_access(const char *text)
{
    static const char *const others[] = {"LDC",   "@!PT",    "CCTL", "PF",
                                         "SYNCS", "ARRIVES", "QSPC", "gdesc["};
    const char *bracket = strrchr(text, '[');

    for (size_t i = 0; i < ARRAY_COUNT(others); i++)
        if (strstr(text, others[i]))
            return false;
    return bracket && !strstr(text, "c[0x");
}
