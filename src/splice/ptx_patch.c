/* Writes one PTX function with probes between its statements. */
#include "ptx/exits.h"
#include "splice/ptx_rewrite.h"

/* For formats. */
#define INPUT PTX_INPUT_FORMAT
#define MAPS "%" PTX_MAPS
#define ENABLED "%" PTX_ENABLED
#define COPY_SUFFIX "$warpbee%td"

struct patch {
    struct ptx_rewrite *rewrite;
    const struct ptx_patch_request *request;
    const struct ptx_function *function;
    const struct ptx_walk *walk;
    struct ptx_text *out;
    struct ptx_names last_labels;
    struct ptx_record record;
    uint64_t before_probes, after_probes;
    bool falls_through; /* a lane may reach the statement from the one before */
};

/* The programs that run at one place. */
struct place {
    const struct probe_text *texts[SPLICE_MAX_PROBES];
    size_t count;
    uint32_t inputs;
    uint32_t site_index;
};

static void add_text(struct place *place, const struct probe_text *text)
{
    if (!text->block.length)
        return;
    place->texts[place->count++] = text;
    place->inputs |= text->inputs;
}

/* shape is NULL at entry and exit. */
static void choose_texts(const struct patch *patch, uint64_t probes, const struct site_shape *shape,
                         struct place *out)
{
    out->count = out->inputs = 0;
    for (probes &= patch->request->probes; probes; probes &= probes - 1) {
        unsigned index = __builtin_ctzll(probes);
        const struct ir_variants *variants =
            &splicer_probe(patch->rewrite->splicer, index)->variants;
        const struct ir_program *program = shape ? ir_variant_for(variants, *shape) : NULL;
        const struct probe_text *texts = patch->rewrite->texts[index].items;

        if (!shape || program)
            add_text(out, program ? &texts[program - variants->programs] : texts);
    }
}

/* Opens a scope, and sets what does not depend on the instruction. */
static void open_place(const struct patch *patch, const struct place *place)
{
    const struct spliced_kernel *kernel = patch->request->kernel;
    struct ptx_text *out = patch->out;

    ptx_printf(out, "{\n\t.reg .b64 " MAPS ";\n\t.reg .pred " ENABLED ";\n"
                    "\tld.const.u64 " MAPS ", [" SPLICE_SLOTS_SYMBOL "];\n"
                    "\tsetp.ne.u64 " ENABLED ", " MAPS ", 0;\n");
    if (place->inputs & 1u << IR_KERNEL_ID) {
        ptx_printf(out, "\t.reg .b32 " INPUT ";\n", IR_KERNEL_ID, 0);
        if (kernel)
            ptx_printf(out, "\tld.const.u32 " INPUT ", [" SPLICE_SLOTS_SYMBOL "+%u];\n",
                       IR_KERNEL_ID, 0, kernel->id_slot);
        else
            ptx_printf(out, "\tmov.u32 " INPUT ", 0;\n", IR_KERNEL_ID, 0);
    }
    /* The function's base gets the next slot when its record is finished. */
    if (place->inputs & 1u << IR_SITE_ID)
        ptx_printf(out,
                   "\t.reg .b32 %%wb_base, " INPUT ";\n"
                   "\tld.const.u32 %%wb_base, [" SPLICE_SLOTS_SYMBOL "+%u];\n"
                   "\tadd.u32 " INPUT ", %%wb_base, %u;\n",
                   IR_SITE_ID, 0, patch->rewrite->slots_bytes, IR_SITE_ID, 0, place->site_index);
}

static void close_place(const struct patch *patch, const struct place *place)
{
    for (size_t i = 0; i < place->count; i++)
        ptx_append(patch->out, place->texts[i]->block.text, place->texts[i]->block.length);
    ptx_printf(patch->out, "}\n\t");
}

/* In the function's own scope, where nothing hides the parameters' names. */
static void write_prologue(const struct patch *patch)
{
    const struct ptx_function *function = patch->function;
    const struct ptx_variable *parameters = patch->rewrite->module.variables.items;
    struct probe_text needs = ptx_needs(patch->rewrite, patch->request->probes);
    struct ptx_text *out = patch->out;
    struct place place;

    ptx_printf(out, "\n");
    if (patch->after_probes)
        ptx_printf(out, "\t.reg .pred %%wb_ran<%d>;\n", PTX_MAX_SITES);
    if (needs.local_bytes)
        ptx_printf(out, "\t.local .align 16 .b8 " PTX_LOCAL "[%u];\n", needs.local_bytes);
    for (; needs.arguments; needs.arguments &= needs.arguments - 1) {
        unsigned i = __builtin_ctzll(needs.arguments);
        struct ptx_variable parameter = {.name = ptx_span_of("0")};

        if (function->is_kernel && i < function->parameter_count)
            parameter = parameters[function->first_parameter + i];
        ptx_printf(out,
                   "\t.reg .b32 " INPUT ", " INPUT ";\n\tmov.u32 " INPUT ", %.*s;\n"
                   "\tmov.u32 " INPUT ", %u;\n",
                   IR_ARG_OFFSET, i, IR_ARG_SIZE, i, IR_ARG_OFFSET, i, PTX_SPAN(parameter.name),
                   IR_ARG_SIZE, i, (uint32_t)parameter.bytes);
    }
    choose_texts(patch, function->is_kernel ? patch->rewrite->entry_probes : 0, NULL, &place);
    if (place.count) {
        open_place(patch, &place);
        close_place(patch, &place);
    }
}

/* The lanes that end leave by a way of their own, so they never wait for those that stay. */
static void write_exit(const struct patch *patch, const struct ptx_instruction *instruction)
{
    bool guarded = instruction && instruction->guard.length;
    struct place place;

    choose_texts(patch, patch->rewrite->exit_probes, NULL, &place);
    if (!place.count)
        return;
    ptx_printf(patch->out, "{\n");
    if (guarded)
        ptx_printf(patch->out, "\t@%s%.*s bra%s %%wb_stay;\n",
                   instruction->guard_negated ? "" : "!", PTX_SPAN(instruction->guard),
                   ptx_has(instruction, ".uni") ? ".uni" : "");
    open_place(patch, &place);
    close_place(patch, &place);
    ptx_printf(patch->out, "exit;\n%s}\n\t", guarded ? "%wb_stay:\n" : "");
}

static bool is_asked_for(const struct patch *patch, enum site_class site_class)
{
    for (uint64_t left = patch->before_probes | patch->after_probes; left; left &= left - 1) {
        if (splicer_probe(patch->rewrite->splicer, __builtin_ctzll(left))->site_classes >>
                site_class &
            1)
            return true;
    }
    return false;
}

/* Writes the probes that come before the site, and chooses those that come after it. */
static void start_site(struct patch *patch, const struct ptx_site *site, struct place *after)
{
    struct place before;

    after->count = 0;
    if (!is_asked_for(patch, site->shape.site_class))
        return;
    if (site->problem) {
        ptx_record_uncovered(&patch->record, site->opcode, site->problem);
        return;
    }
    choose_texts(patch, patch->before_probes, &site->shape, &before);
    if (!ptx_never_continues(&patch->walk->instruction))
        choose_texts(patch, patch->after_probes, &site->shape, after);
    if (!before.count && !after->count) {
        patch->record.filtered_count++;
        return;
    }
    if (patch->request->site_problem) {
        ptx_record_uncovered(&patch->record, site->opcode, patch->request->site_problem);
        after->count = 0;
        return;
    }
    before.site_index = after->site_index = ptx_record_site(patch->rewrite, &patch->record, site);
    if (before.count) {
        open_place(patch, &before);
        ptx_write_site_lanes(patch->walk, site, patch->out);
        ptx_write_site_inputs(patch->walk, site, before.inputs, patch->out);
        close_place(patch, &before);
    }
}

/* The instruction may overwrite its own guard. */
static void keep_lanes(const struct patch *patch, const struct ptx_site *site, unsigned number)
{
    struct place nothing = {0};

    open_place(patch, &nothing);
    ptx_write_site_lanes(patch->walk, site, patch->out);
    ptx_printf(patch->out, "\tmov.pred %%wb_ran%u, " ENABLED ";\n", number);
    close_place(patch, &nothing);
}

static void finish_site(const struct patch *patch, const struct place *after, unsigned number)
{
    ptx_printf(patch->out, "\n");
    open_place(patch, after);
    ptx_printf(patch->out, "\tmov.pred " ENABLED ", %%wb_ran%u;\n", number);
    close_place(patch, after);
}

static void write_statement(struct patch *patch, struct ptx_span text)
{
    struct ptx_rewrite *rewrite = patch->rewrite;
    const struct ptx_operand *target = ptx_call_target(&patch->walk->instruction);
    uint32_t callee = target ? ptx_function_named(&rewrite->calls, target->name) : PTX_NO_FUNCTION;
    size_t written = 0;

    if (callee != PTX_NO_FUNCTION && !ptx_has_body(&rewrite->module.functions.items[callee])) {
        if (patch->before_probes | patch->after_probes)
            ptx_record_uncovered(&patch->record, "call", "the function is not in this PTX");
    } else if (callee != PTX_NO_FUNCTION && patch->request->calls_copies &&
               ptx_is_copied(rewrite, callee)) {
        written = ptx_end(target->name) - text.at;
        ptx_append(patch->out, text.at, written);
        ptx_printf(patch->out, COPY_SUFFIX, patch->request->kernel - rewrite->image->kernels);
    }
    ptx_append(patch->out, text.at + written, text.length - written);
}

static void write_instruction(struct patch *patch, struct ptx_span text)
{
    const struct ptx_instruction *instruction = &patch->walk->instruction;
    struct ptx_site sites[PTX_MAX_SITES];
    struct place after[PTX_MAX_SITES];
    unsigned count =
        patch->before_probes | patch->after_probes ? ptx_find_sites(patch->walk, sites) : 0;

    for (unsigned i = 0; i < count; i++) {
        start_site(patch, &sites[i], &after[i]);
        if (after[i].count)
            keep_lanes(patch, &sites[i], i);
    }
    if (patch->falls_through && ptx_ends_thread(patch->function, instruction, &patch->last_labels))
        write_exit(patch, instruction);
    write_statement(patch, text);
    for (unsigned i = 0; i < count; i++) {
        if (after[i].count)
            finish_site(patch, &after[i], i);
    }
    patch->falls_through = !ptx_never_continues(instruction);
}

void ptx_write_copy_header(const struct ptx_rewrite *rewrite, uint32_t function,
                           const struct spliced_kernel *kernel, struct ptx_text *out)
{
    const struct ptx_function *original = &rewrite->module.functions.items[function];
    const char *name_end = ptx_end(original->name);
    const char *end = ptx_end(ptx_statement_text(&rewrite->module, original->statement));

    ptx_printf(out, "\n%.*s" COPY_SUFFIX "%.*s", (int)(name_end - original->keyword),
               original->keyword, kernel - rewrite->image->kernels, (int)(end - name_end),
               name_end);
}

static void write_header(const struct patch *patch)
{
    const struct ptx_patch_request *request = patch->request;
    struct ptx_span header =
        ptx_statement_text(&patch->rewrite->module, patch->function->statement);
    struct ptx_span limit = patch->function->register_limit;

    if (request->is_copy) {
        ptx_write_copy_header(patch->rewrite, request->function, request->kernel, patch->out);
    } else if (!request->register_limit) {
        ptx_append(patch->out, header.at, header.length);
    } else if (!limit.length) {
        ptx_printf(patch->out, "%.*s\n.maxnreg %u", PTX_SPAN(header), request->register_limit);
    } else {
        ptx_printf(patch->out, "%.*s%u%.*s", (int)(limit.at - header.at), header.at,
                   request->register_limit, (int)(ptx_end(header) - ptx_end(limit)),
                   ptx_end(limit));
    }
}

static void write_step(struct patch *patch)
{
    const struct ptx_module *module = &patch->rewrite->module;
    uint32_t statement = patch->walk->statement;
    struct ptx_span blanks = ptx_blanks_before(module, statement);
    struct ptx_span text = ptx_statement_text(module, statement);
    enum ptx_statement_kind kind = ptx_walk_kind(patch->walk);

    ptx_append(patch->out, blanks.at, blanks.length);
    if (kind == PTX_INSTRUCTION) {
        write_instruction(patch, text);
        return;
    }
    if (statement == patch->function->last_statement && patch->function->is_kernel &&
        patch->falls_through)
        write_exit(patch, NULL);
    ptx_append(patch->out, text.at, text.length);
    if (statement == patch->function->statement + 1)
        write_prologue(patch);
    patch->falls_through |= kind == PTX_LABEL;
}

int ptx_patch(struct ptx_rewrite *rewrite, const struct ptx_patch_request *request,
              struct ptx_text *out, struct error *reason)
{
    const struct ptx_function *function = &rewrite->module.functions.items[request->function];
    struct patch patch = {
        .rewrite = rewrite,
        .request = request,
        .function = function,
        .walk = &rewrite->walk,
        .out = out,
        .before_probes = request->probes & rewrite->before_probes,
        .after_probes = request->probes & rewrite->after_probes,
        .falls_through = true,
    };
    size_t start = out->bytes.count;
    size_t original =
        request->is_copy ? 0
                         : ptx_end(ptx_statement_text(&rewrite->module, function->last_statement)) -
                               function->keyword;
    size_t room = PTX_SPLICE_MAX_ADDED_BYTES - rewrite->added_bytes + original;
    bool enough_memory = !(request->probes & rewrite->exit_probes) ||
                         ptx_find_last_labels(&rewrite->module, function, &patch.last_labels);

    write_header(&patch);
    ptx_walk_enter(&rewrite->walk, function);
    while (out->bytes.count - start <= room && ptx_walk_next(&rewrite->walk))
        write_step(&patch);
    if (patch.before_probes | patch.after_probes) {
        struct probe_text needs = ptx_needs(rewrite, patch.before_probes | patch.after_probes);

        enough_memory &=
            ptx_record_finish(rewrite, &patch.record, function,
                              !request->kernel || (!function->is_kernel && needs.arguments));
    }
    ptx_record_free(&patch.record);
    ptx_names_free(&patch.last_labels);
    if (!enough_memory || out->failed || rewrite->walk.failed)
        return error_no_memory(reason);
    if (out->bytes.count - start > room)
        return error_set(reason, EFBIG, "probes would add over %d MiB to its module's PTX",
                         PTX_SPLICE_MAX_ADDED_BYTES >> 20);
    if (out->bytes.count - start > original)
        rewrite->added_bytes += out->bytes.count - start - original;
    return 0;
}
