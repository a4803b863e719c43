#include "model.h"

#include "support/test.h"

#include "base/util.h"

void model_reset(struct model *model)
{
    model->node_count = model->access_count = 0;
    for (int low = 0; low < MODEL_SITES; low++)
        for (int high = 0; high < MODEL_SITES; high++)
            model->findings[low][high] = (struct model_finding){RACE_GUARANTEED, 0};
}

int model_add_node(struct model *model)
{
    int node = ++model->node_count;

    assert_true(node < MODEL_NODES);
    model->nodes[node] = (struct model_node){0};
    model->nodes[node].guaranteed[node / 64] = UINT64_C(1) << node % 64;
    model->nodes[node].possible[node / 64] = UINT64_C(1) << node % 64;
    return node;
}

void model_add_edge(struct model *model, int from, int to, enum race_strength strength)
{
    for (int word = 0; from && word < MODEL_NODES / 64; word++) {
        if (strength != RACE_UNORDERED)
            model->nodes[to].possible[word] |= model->nodes[from].possible[word];
        if (strength == RACE_GUARANTEED)
            model->nodes[to].guaranteed[word] |= model->nodes[from].guaranteed[word];
    }
}

static enum race_strength path(const struct model *model, int from, int to)
{
    if (model->nodes[to].guaranteed[from / 64] >> from % 64 & 1)
        return RACE_GUARANTEED;
    return model->nodes[to].possible[from / 64] >> from % 64 & 1 ? RACE_UNGUARANTEED
                                                                 : RACE_UNORDERED;
}

static bool is_atomic_with(const struct race_actor *actor, const struct race_actor *other)
{
    return actor->access.scope == RACE_SYSTEM_SCOPE ||
           (actor->access.scope == RACE_DEVICE_SCOPE &&
            actor->origin.device == other->origin.device);
}

static bool collide(const struct model_access *a, const struct model_access *b)
{
    if (!a->actor.access.writes && !b->actor.access.writes)
        return false;
    if (a->actor.origin.device == RACE_HOST && b->actor.origin.device == RACE_HOST)
        return false;
    if ((a->node < b->node ? a : b)->actor.origin.looks_back)
        return false;
    if (is_atomic_with(&a->actor, &b->actor) && is_atomic_with(&b->actor, &a->actor))
        return false;
    for (int at = 0; at < MODEL_BYTES; at++)
        if (a->allocations[at] && a->allocations[at] == b->allocations[at])
            return true;
    return false;
}

void model_add_access(struct model *model, const struct model_access *access)
{
    bool met[MODEL_SITES] = {0};

    for (int i = 0; i < model->access_count; i++) {
        const struct model_access *other = &model->accesses[i];
        uint64_t site = access->actor.access.site, other_site = other->actor.access.site;
        struct model_finding *finding =
            &model->findings[min_u64(site, other_site)][max_u64(site, other_site)];
        enum race_strength strength =
            max_u64(path(model, access->node, other->node), path(model, other->node, access->node));

        if (strength == RACE_GUARANTEED || !collide(access, other))
            continue;
        finding->strength = min_u64(finding->strength, strength);
        finding->count += !met[other_site];
        met[other_site] = true;
    }
    assert_true(model->access_count < MODEL_ACCESSES);
    model->accesses[model->access_count++] = *access;
}
