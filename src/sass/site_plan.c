#include "sass/site_plan.h"

#include "base/util.h"
#include "sass/encode.h"

static bool always_holds(struct sass_condition condition)
{
    return condition.code == SASS_ALWAYS;
}

/* The predicates that choose the lanes. Only the second can be uniform. */
static enum sass_lanes find_guards(const struct sass_found_site *site, bool is_after,
                                   struct sass_condition guards[2])
{
    const struct sass_condition always = {.code = SASS_ALWAYS};
    bool swap = always_holds(site->guard) ? !site->also.uniform : site->guard.uniform;

    guards[swap] = site->guard;
    guards[!swap] = site->also;
    if (is_after && site->shape.site_class == SITE_BRANCH)
        guards[0] = guards[1] = always;
    if (always_holds(guards[1]))
        return LANES_OF_GUARD;
    return guards[1].uniform ? LANES_OF_UNIFORM_PREDICATE : LANES_OF_TWO_PREDICATES;
}

static struct sass_site_form form_of(const struct sass_found_site *site, bool is_after)
{
    struct sass_condition guards[2];
    struct sass_site_form form = {.lanes = find_guards(site, is_after, guards),
                                  .is_branch = site->shape.site_class == SITE_BRANCH,
                                  .is_wide = site->address.wide,
                                  .is_generic = site->shape.space == SITE_GENERIC,
                                  .adds_uniform = site->address.uniform != SASS_URZ};

    if (site->shape.size == SITE_SIZE_VARIES) {
        form.size_source = site->size_uniform == SASS_URZ ? SIZE_IN_ADDRESS : SIZE_IN_UNIFORM;
        form.size_mask = site->size_mask;
        form.size_shift = site->size_shift;
    }
    return form;
}

static int template_of(const struct site_plan *plan, size_t run, const struct sass_template **out)
{
    const struct site_run *probe = &plan->runs.items[run];

    return sass_template_for(probe->templates, form_of(probe->site, plan->is_after), plan->fit, out);
}

/* The site's operands must stay as they are until the last probe has read them. */
static void keep_operands(const struct sass_found_site *site, const struct sass_template *template,
                          struct sass_set *kept)
{
    if (template->reads_address)
        loan_set_add(kept, site->address.base, 1 + site->address.base_is_pair);
    if (template->reads_value)
        loan_set_add(kept, site->value, min_u64((site->shape.size + 3) / 4, SITE_VALUE_WORDS));
    if (!site->guard.uniform)
        kept->predicates |= 1 << site->guard.code % 8;
    if (!site->also.uniform)
        kept->predicates |= 1 << site->also.code % 8;
}

static const struct sass_moment *moment_of(const struct site_plan *plan)
{
    const struct sass_found_site *site = plan->runs.items[0].site;

    return plan->is_after ? &site->after : &site->before;
}

/* Returns 1 if the plan's fit can be had, 0 if not, or -ENOMEM. */
static int try_plan(const struct site_stubs *stubs, struct site_plan *plan)
{
    const struct sass_moment *moment = moment_of(plan);
    const struct sass_template *template;
    struct sass_set kept = {.registers = {1 << SASS_STACK_POINTER}};
    uint32_t cells[SASS_CELLS];

    plan->own_bytes = 0;
    for (size_t i = 0; i < plan->runs.count; i++) {
        int status = template_of(plan, i, &template);

        if (status)
            return status == -ENOMEM ? status : 0;
        keep_operands(plan->runs.items[i].site, template, &kept);
        plan->own_bytes = max_u64(plan->own_bytes, template->code.local_bytes);
    }
    plan->loan = plan->opened =
        loan_open(&moment->live, plan->drains ? &moment->pinned : &moment->in_flight, &kept,
                  stubs->register_budget - SASS_UNUSABLE_REGISTERS);
    for (size_t i = 0; i < plan->runs.count; i++)
        if (template_of(plan, i, &template) || !loan_place(&plan->loan, template, cells))
            return 0;
    if (!stubs->no_stack || (!plan->own_bytes && !loan_saved_registers(&plan->loan)))
        return 1;
    plan->refusal = stubs->no_stack;
    return 0;
}

/* Waiting for a barrier means waiting for all that the kernel has put on it. */
static unsigned choose_barrier(const struct sass_moment *moment)
{
    unsigned idle = SASS_ALL_BARRIERS & ~moment->pending_barriers;
    unsigned quick = SASS_ALL_BARRIERS & ~moment->slow_barriers;

    return __builtin_ctz(idle ? idle : quick ? quick : 1);
}

static bool guard_is_overwritten(const struct sass_found_site *site)
{
    return !site->guard.uniform && site->after.in_flight.predicates >> site->guard.code % 8 & 1 &&
           site->guard.code % 8 != SASS_ALWAYS && site->shape.site_class != SITE_BRANCH;
}

static const char *find_refusal(const struct sass_found_site *site, bool is_after)
{
    if (site->guard.uniform && site->also.uniform && !always_holds(site->guard) &&
        !always_holds(site->also))
        return "it has two uniform predicates";
    if (site->shape.space == SITE_GENERIC && !site->address.wide)
        return "its generic address has 32 bits";
    return is_after && guard_is_overwritten(site) ? "it may overwrite its own guard" : NULL;
}

int site_plan_make(const struct site_stubs *stubs, struct site_runs runs, bool is_after,
                   struct site_plan *out)
{
    out->runs = runs;
    out->is_after = is_after;
    out->refusal = NULL;
    for (size_t i = 0; i < runs.count && !out->refusal; i++)
        out->refusal = find_refusal(runs.items[i].site, is_after);
    if (!runs.count || out->refusal)
        return 0;
    out->barrier = choose_barrier(moment_of(out));
    /* A drain stops the kernel's loads from overlapping, which costs more than any spill. */
    for (unsigned attempt = 0; attempt < 2 * SASS_FITS; attempt++) {
        out->drains = attempt >= SASS_FITS;
        out->fit = attempt % SASS_FITS;

        int status = try_plan(stubs, out);

        if (status < 0)
            return status;
        if (status && (out->fit != FIT_ROOMY || !loan_saved_registers(&out->loan))) {
            out->refusal = NULL;
            return 0;
        }
    }
    if (!out->refusal)
        out->refusal = "too few registers can be borrowed there";
    return 0;
}

static unsigned register_after(unsigned first, unsigned distance)
{
    return min_u64(first + distance, SASS_RZ);
}

const struct sass_template *site_plan_fill(const struct site_plan *plan, size_t run,
                                           struct loan *loan, uint32_t cells[SASS_CELLS])
{
    const struct sass_found_site *site = plan->runs.items[run].site;
    const struct sass_address *address = &site->address;
    const struct sass_template *template;
    struct sass_condition guards[2];

    if (template_of(plan, run, &template) || !loan_place(loan, template, cells))
        return NULL;
    find_guards(site, plan->is_after, guards);
    cells[CELL_PREDICATES + SITE_GUARD] = guards[0].code;
    cells[CELL_PREDICATES + SITE_SECOND_GUARD] = guards[1].code;
    cells[SITE_BASE_REGISTERS] = address->base;
    cells[SITE_BASE_REGISTERS + 1] =
        address->base_is_pair ? register_after(address->base, 1) : SASS_RZ;
    for (unsigned i = 0; i < SITE_VALUE_WORDS; i++)
        cells[SITE_VALUE_REGISTERS + i] = register_after(site->value, i);
    cells[CELL_BARRIER] = plan->barrier;
    cells[CELL_BARRIER_MASK] = 1 << plan->barrier;
    cells[CELL_INDEX] = plan->runs.items[run].index;
    cells[CELL_OFFSET_LOW] = (uint32_t)address->offset;
    cells[CELL_OFFSET_HIGH] = address->offset < 0 ? UINT32_MAX : 0;
    cells[CELL_UNIFORM_LOW] = address->uniform;
    cells[CELL_UNIFORM_HIGH] = min_u64(address->uniform + 1, SASS_URZ);
    cells[CELL_SIZE_UNIFORM] = site->size_uniform;
    return template;
}
