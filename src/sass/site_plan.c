#include "sass/site_plan.h"

#include "base/util.h"
#include "sass/encode.h"
#include "sass/operands.h"

/* What a template is chosen for. */
struct request {
    struct sass_templates *templates;
    struct sass_site_form form;
    struct sass_moment moment;
    struct sass_set kept, address, value;
};

static void add_registers(struct sass_set *set, unsigned first, unsigned count)
{
    for (unsigned reg = first; reg < first + count && reg < SASS_RZ; reg++)
        sass_set_add(set, reg);
}

static void drop_registers_from(struct sass_set *set, unsigned end)
{
    for (unsigned i = 0; i < ARRAY_COUNT(set->registers); i++)
        if (end < 64 * (i + 1))
            set->registers[i] &= end > 64 * i ? UINT64_MAX >> (64 * (i + 1) - end) : 0;
}

static bool try_template(const struct site_stubs *stubs, const struct request *request,
                         struct site_plan *plan)
{
    const struct sass_moment *moment = &request->moment;
    struct sass_set kept = request->kept;

    add_registers(&kept, SASS_STACK_POINTER, 1);
    if (plan->template->reads_address)
        sass_set_join(&kept, &request->address);
    if (plan->template->reads_value)
        sass_set_join(&kept, &request->value);
    plan->loan = loan_open(&moment->live, plan->drains ? &moment->pinned : &moment->in_flight,
                           &kept, stubs->register_budget - SASS_UNUSABLE_REGISTERS);
    if (!loan_place(&plan->loan, plan->template, plan->cells))
        return false;
    if (!stubs->no_stack || (!plan->template->code.local_bytes && !plan->loan.saves_registers))
        return true;
    plan->refusal = stubs->no_stack;
    return false;
}

/* Waiting for a barrier means waiting for all that the kernel has put on it. */
static unsigned choose_barrier(const struct sass_moment *moment)
{
    unsigned idle = SASS_ALL_BARRIERS & ~moment->pending_barriers;
    unsigned quick = SASS_ALL_BARRIERS & ~moment->slow_barriers;

    return __builtin_ctz(idle ? idle : quick ? quick : 1);
}

/* A drain stops the kernel's loads from overlapping, which costs more than any spill. */
static int choose_template(const struct site_stubs *stubs, struct request *request,
                           struct site_plan *plan)
{
    drop_registers_from(&request->moment.live, stubs->own_registers);
    drop_registers_from(&request->moment.in_flight, stubs->own_registers);
    plan->cells[CELL_BARRIER] = choose_barrier(&request->moment);
    plan->cells[CELL_BARRIER_MASK] = 1 << plan->cells[CELL_BARRIER];
    plan->refusal = "too few registers can be borrowed there";
    for (unsigned attempt = 0; attempt < 2 * SASS_FITS; attempt++) {
        unsigned fit = attempt % SASS_FITS;
        int status = sass_template_for(request->templates, request->form, fit, &plan->template);

        plan->drains = attempt >= SASS_FITS;
        if (status == -ENOMEM)
            return status;
        if (status) {
            plan->refusal = "the probe needs too much local memory there";
        } else if (try_template(stubs, request, plan) &&
                   (fit != FIT_ROOMY || !plan->loan.saves_registers)) {
            plan->refusal = NULL;
            break;
        }
    }
    return 0;
}

static bool always_holds(struct sass_condition condition)
{
    return condition.code == SASS_ALWAYS;
}

/* As a set of the thread's own predicates. */
static unsigned predicate_of(struct sass_condition condition)
{
    return condition.uniform ? 0 : 1 << condition.code % 8 & ~(1 << SASS_ALWAYS);
}

/* The predicates that choose the lanes. Only the second can be uniform. */
static const char *find_lanes(const struct site_run *run, struct request *request, uint32_t *cells)
{
    const struct sass_found_site *site = run->site;
    struct sass_condition guards[2];
    bool swap = always_holds(site->guard) ? !site->also.uniform : site->guard.uniform;

    guards[swap] = site->guard;
    guards[!swap] = site->also;
    if (run->is_after && site->shape.site_class == SITE_BRANCH)
        guards[0] = guards[1] = (struct sass_condition){.code = SASS_ALWAYS};
    if (!always_holds(guards[1]))
        request->form.lanes =
            guards[1].uniform ? LANES_OF_UNIFORM_PREDICATE : LANES_OF_TWO_PREDICATES;
    request->kept.predicates = predicate_of(guards[0]) | predicate_of(guards[1]);
    cells[CELL_PREDICATES + SITE_GUARD] = guards[0].code;
    cells[CELL_PREDICATES + SITE_SECOND_GUARD] = guards[1].code;
    if (guards[0].uniform && !always_holds(guards[0]))
        return "it has two uniform predicates";
    return NULL;
}

static unsigned register_after(unsigned first, unsigned distance)
{
    return min_u64(first + distance, SASS_RZ);
}

static void find_operands(const struct sass_found_site *site, struct request *request,
                          uint32_t *cells)
{
    const struct sass_address *address = &site->address;
    struct sass_site_form *form = &request->form;

    form->lane_count = site->lanes % WARP_LANES;
    form->is_once_for_warp = site->once_for_warp;
    form->is_wide = address->wide;
    form->is_generic = site->shape.space == SITE_GENERIC;
    form->adds_uniform = address->uniform != SASS_URZ;
    if (site->shape.size == SITE_SIZE_VARIES) {
        form->size_source = site->size_uniform == SASS_URZ ? SIZE_IN_ADDRESS : SIZE_IN_UNIFORM;
        form->size_mask = site->size_mask;
        form->size_shift = site->size_shift;
    }
    add_registers(&request->address, address->base, 1 + address->base_is_pair);
    add_registers(&request->value, site->value,
                  min_u64((site->shape.size + 3) / 4, SITE_VALUE_WORDS));
    cells[SITE_BASE_REGISTERS] = address->base;
    cells[SITE_BASE_REGISTERS + 1] =
        address->base_is_pair ? register_after(address->base, 1) : SASS_RZ;
    for (unsigned i = 0; i < SITE_VALUE_WORDS; i++)
        cells[SITE_VALUE_REGISTERS + i] = register_after(site->value, i);
    cells[CELL_OFFSET_LOW] = (uint32_t)address->offset;
    cells[CELL_OFFSET_HIGH] = address->offset < 0 ? UINT32_MAX : 0;
    cells[CELL_UNIFORM_LOW] = address->uniform;
    cells[CELL_UNIFORM_HIGH] = min_u64(address->uniform + 1, SASS_URZ);
    cells[CELL_SIZE_UNIFORM] = site->size_uniform;
    for (unsigned i = 0; i < TENSOR_WORDS; i++)
        cells[CELL_TENSOR + i] = site->tensor[i];
}

static unsigned predicates_written(struct sass_word word)
{
    struct sass_operands operands;

    sass_read_operands(word, &operands);
    return operands.predicates_written;
}

int site_plan_run(const struct site_stubs *stubs, const struct site_run *run, enum sass_part part,
                  struct site_plan *out)
{
    const struct sass_found_site *site = run->site;
    struct request request = {run->templates,
                              {.part = part, .is_branch = site->shape.site_class == SITE_BRANCH},
                              .moment = *site_run_moment(run)};

    out->cells[CELL_BASE_SLOT] = stubs->base_slot;
    out->cells[CELL_INDEX] = run->index;
    find_operands(site, &request, out->cells);
    out->refusal = find_lanes(run, &request, out->cells);
    if (run->is_after && request.kept.predicates & predicates_written(stubs->text->items[site->at]))
        out->refusal = "it overwrites its own guard";
    if (request.form.is_generic && !request.form.is_wide)
        out->refusal = "its generic address has 32 bits";
    return out->refusal ? 0 : choose_template(stubs, &request, out);
}

int site_plan_body(const struct site_stubs *stubs, struct sass_templates *templates,
                   const struct sass_set *kept, struct site_plan *out)
{
    struct request request = {templates, .form.part = PART_BODY, .moment.live = SASS_EVERYTHING,
                              .kept = *kept};

    return choose_template(stubs, &request, out);
}
