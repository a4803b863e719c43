/* The engine tells sites apart by their whole stacks and by instruction. People go by lines. */
#include "report/race/finding.h"

/* 64-bit hashes of the two sites, the lower first. */
struct ranked {
    uint64_t sites[2];
    size_t arrival;
    struct found_pair *finding;
};

static uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint64_t hash_number(uint64_t hash, uint64_t number)
{
    return hash_bytes(hash, &number, sizeof number);
}

/* A frame without a name may be the runtime's, so its callers count too. */
static uint64_t hash_place(uint64_t hash, const struct code_place *place)
{
    for (size_t i = place->headline; i < place->count; i++) {
        const struct code_frame *frame = place->frames[i];

        if (frame->file)
            return hash_number(hash_text(hash, frame->file), frame->line);
        hash = hash_text(hash_text(hash, frame->library), frame->function.mangled);
        hash = hash_number(hash, frame->offset);
        if (frame->function.mangled)
            break;
    }
    return hash;
}

/* A line in Thrust's headers serves many kernels, so there the launch counts too. */
static uint64_t hash_site(const struct found_pair *finding, int index)
{
    const struct found_access *access = &finding->accesses[index];
    uint64_t hash = hash_number(HASH_SEED, access->action);

    if (access_is_anonymous(finding, index))
        return hash;
    if (access_goes_by_launch(access))
        return hash_place(hash, &access->enqueued);
    hash = hash_place(hash, &access->place);
    if (!access->place.count)
        hash = hash_text(hash, access->kernel.mangled);
    return access->place.is_users ? hash : hash_place(hash, &access->enqueued);
}

static int compare_numbers(uint64_t left, uint64_t right)
{
    return (left > right) - (left < right);
}

static int compare_for_reading(const void *a, const void *b)
{
    const struct ranked *left = a, *right = b;
    int order = left->finding->is_suppressed - right->finding->is_suppressed;

    if (!order)
        order = right->finding->is_race - left->finding->is_race;
    return order ? order : compare_numbers(left->arrival, right->arrival);
}

static int compare_for_merging(const void *a, const void *b)
{
    int order = memcmp(((const struct ranked *)a)->sites, ((const struct ranked *)b)->sites,
                       sizeof((const struct ranked *)a)->sites);

    return order ? order : compare_for_reading(a, b);
}

static size_t merge_neighbours(struct ranked *ranks, size_t count)
{
    size_t kept = 1;

    for (size_t i = 1; i < count; i++) {
        struct found_pair *last = ranks[kept - 1].finding, *next = ranks[i].finding;

        if (memcmp(ranks[kept - 1].sites, ranks[i].sites, sizeof ranks->sites) != 0 ||
            last->is_suppressed != next->is_suppressed)
            ranks[kept++] = ranks[i];
        else if (__builtin_add_overflow(last->count, next->count, &last->count))
            last->count = UINT64_MAX;
    }
    return kept;
}

void findings_merge(struct report *report, struct finding_list *findings)
{
    size_t count = findings->all.count;
    struct ranked *ranks = count ? calloc(count, sizeof *ranks) : NULL;
    struct finding_list merged = {0};

    report->out_of_memory |= count && !ranks;
    if (!ranks)
        return;
    for (size_t i = 0; i < count; i++) {
        struct found_pair *finding = &findings->all.items[i];
        uint64_t a = hash_site(finding, 0), b = hash_site(finding, 1);

        ranks[i] = (struct ranked){{min_u64(a, b), max_u64(a, b)}, i, finding};
    }
    qsort(ranks, count, sizeof *ranks, compare_for_merging);
    count = merge_neighbours(ranks, count);
    qsort(ranks, count, sizeof *ranks, compare_for_reading);
    for (size_t i = 0; i < count; i++) {
        struct found_pair *finding = ranks[i].finding;

        finding->advice = finding_advise(&report->arena, finding);
        report->out_of_memory |= !finding->advice || !vec_push(&merged.all, *finding);
    }
    free(ranks);
    vec_free(&findings->all);
    *findings = merged;
}
