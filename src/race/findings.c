#include "race/findings.h"

#include "base/util.h"

static unsigned __int128 site_pair(const struct race_conflict *conflict)
{
    uint64_t a = conflict->first.access.site, b = conflict->second.access.site;

    return (unsigned __int128)min_u64(a, b) << 64 | max_u64(a, b);
}

static struct race_finding *find_or_add(struct race_findings *findings,
                                        const struct race_conflict *conflict)
{
    size_t low = 0, high = findings->list.count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        struct race_finding *finding = &findings->list.items[middle];

        if (site_pair(&finding->example) == site_pair(conflict))
            return finding;
        if (site_pair(&finding->example) < site_pair(conflict))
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
