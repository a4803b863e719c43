#include "ptx/module.h"

#include "base/util.h"

void ptx_module_free(struct ptx_module *module)
{
    vec_free(&module->statements);
    vec_free(&module->variables);
    vec_free(&module->functions);
    vec_free(&module->files);
}

struct ptx_span ptx_blanks_before(const struct ptx_module *module, uint32_t index)
{
    const char *start = index ? ptx_end(ptx_statement_text(module, index - 1)) : module->text.at;
    const char *end = index < module->statements.count ? ptx_statement_text(module, index).at
                                                       : ptx_end(module->text);

    return (struct ptx_span){start, end - start};
}

void ptx_print(const struct ptx_module *module, uint32_t first, uint32_t end, struct ptx_text *out)
{
    for (uint32_t i = first; i < end; i++) {
        struct ptx_span blanks = ptx_blanks_before(module, i);

        ptx_append(out, blanks.at, blanks.length + module->statements.items[i].length);
    }
}

enum ptx_space ptx_space_named(struct ptx_span modifier)
{
    static const char *const names[] = {
        [PTX_REG_SPACE] = ".reg",       [PTX_PARAM_SPACE] = ".param",
        [PTX_CONST_SPACE] = ".const",   [PTX_GLOBAL_SPACE] = ".global",
        [PTX_SHARED_SPACE] = ".shared", [PTX_LOCAL_SPACE] = ".local",
    };
    const char *qualifier = memchr(modifier.at, ':', modifier.length);

    if (qualifier)
        modifier.length = qualifier - modifier.at;
    for (unsigned space = PTX_REG_SPACE; space < ARRAY_COUNT(names); space++) {
        if (ptx_is(modifier, names[space]))
            return space;
    }
    return PTX_GENERIC_SPACE;
}

unsigned ptx_type_bits(struct ptx_span modifier)
{
    static const struct {
        unsigned bits;
        const char *names;
    } types[] = {
        {32, ".b32 .f32 .u32 .s32 .f16x2 .bf16x2 .tf32 .e4m3x4 .e5m2x4"},
        {64, ".b64 .u64 .f64 .s64"},
        {16, ".b16 .u16 .f16 .s16 .bf16 .e4m3x2 .e5m2x2"},
        {8, ".b8 .u8 .s8 .e4m3 .e5m2"},
        {1, ".pred .b1"},
        {4, ".u4 .s4"},
        {128, ".b128"},
    };

    for (size_t i = 0; i < ARRAY_COUNT(types); i++) {
        if (ptx_is_among(modifier, types[i].names))
            return types[i].bits;
    }
    return 0;
}

unsigned ptx_vector_length(struct ptx_span modifier)
{
    return ptx_is_among(modifier, ".v2 .v4 .v8") ? modifier.at[2] - '0' : 0;
}
