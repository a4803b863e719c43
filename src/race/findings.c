#include "race/findings.h"

static unsigned __int128 side_of(const struct race_actor *actor)
{
    return (unsigned __int128)actor->access.site << 64 | actor->origin.place;
}

struct race_pair race_conflict_pair(const struct race_conflict *conflict)
{
    unsigned __int128 a = side_of(&conflict->first), b = side_of(&conflict->second);

    return a < b ? (struct race_pair){a, b} : (struct race_pair){b, a};
}

int race_pairs_compare(struct race_pair a, struct race_pair b)
{
    if (a.low != b.low)
        return a.low < b.low ? -1 : 1;
    return (a.high > b.high) - (a.high < b.high);
}

static struct race_finding *find_or_add(struct race_findings *findings,
                                        const struct race_conflict *conflict)
{
    struct race_pair pair = race_conflict_pair(conflict);
    size_t low = 0, high = findings->list.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        struct race_finding *finding = &findings->list.items[middle];
        int order = race_pairs_compare(race_conflict_pair(&finding->example), pair);

        if (!order)
            return finding;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (findings->list.count == RACE_MAX_FINDINGS ||
        !vec_insert(&findings->list, low, (struct race_finding){.example = *conflict}))
        return NULL;
    return &findings->list.items[low];
}

void race_findings_add(struct race_findings *findings, const struct race_conflict *conflict,
                       uint64_t report)
{
    struct race_finding *finding = find_or_add(findings, conflict);

    if (!finding) {
        findings->dropped_conflicts++;
        return;
    }
    findings->changes++;
    if (conflict->strength < finding->example.strength)
        finding->example = *conflict;
    finding->count += finding->last_report != report;
    finding->last_report = report;
}
