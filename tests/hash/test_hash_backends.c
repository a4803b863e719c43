/* Each thread does one operation from a list, on every back end, and a model checks the results. */
#include "hash/probes.h"

#include "abi/hash_request.h"
#include "base/util.h"
#include "hash/model.h"
#include "ir/hash_service.h"
#include "sass/emulated.h"

enum { THREADS = 70, MAX_ENTRIES = 90 };
enum action { LOOK_UP, UPDATE, INSERT, DELETE, IDLE };

struct task {
    int64_t result;
    uint64_t flags;
    uint8_t action, key[HASH_MAX_KEY_BYTES + 2], value[MODEL_VALUE_BYTES + 5];
};

/* Keys and values are misaligned. A lookup gives the value's last byte. */
static const char probe[] = PROBE_H
    "struct task { long result; __u64 flags; __u8 action, key[66], value[605]; };\n"
    "struct key { __u8 bytes[%u]; }; struct value { __u8 bytes[%u]; };\n"
    "WBEE_ARRAY(tasks, struct task, 70); WBEE_HASH(hash, struct key, struct value, 90);\n"
    "SEC(\"gpu/entry/*\") int act(void) {\n"
    "    __u64 x, y, z; bpf_get_thread_idx(&x, &y, &z); __u32 thread = x;\n"
    "    struct task *t = bpf_map_lookup_elem(&tasks, &thread); if (!t) return 0;\n"
    "    if (t->action == 0) { struct value *v = bpf_map_lookup_elem(&hash, t->key);\n"
    "        t->result = v ? v->bytes[sizeof *v - 1] : -2; }\n"
    "    if (t->action == 1) t->result = bpf_map_update_elem(&hash, t->key, t->value, t->flags);\n"
    "    if (t->action == 2) t->result = bpf_map_update_elem(&hash, t->key, t->value, 1);\n"
    "    if (%d && t->action == 3) t->result = bpf_map_delete_elem(&hash, t->key);\n"
    "    if (thread %% 5 == 0) bpf_cuda_exit();\n"
    "    return 0; }\n"
    "#if %d\n"
    "SEC(\"host/sync\") int on_host(void) { struct key k = {};\n"
    "    return !bpf_map_lookup_elem(&hash, &k); }\n"
    "#endif\n";

struct shape {
    uint32_t key_size, value_size;
    bool deletes, on_host;
};

static const struct shape shapes[] = {
    {.key_size = 1, .value_size = 1},
    {.key_size = 64, .value_size = 12},
    {.key_size = 7, .value_size = MODEL_VALUE_BYTES, .deletes = true},
    {.key_size = 22, .value_size = 8, .deletes = true, .on_host = true},
};

struct trial {
    struct rig *rig;
    struct exec_runner runner;
    struct model model;
    uint64_t seed, losses;
};

static struct rig *rig_of(struct shape shape)
{
    char source[sizeof probe + 32];

    snprintf(source, sizeof source, probe, shape.key_size, shape.value_size, shape.deletes,
             shape.on_host);
    return rig_new(source);
}

static int64_t act_in_model(struct model *model, const struct map *map, const struct task *task,
                            uint32_t key)
{
    switch (task->action) {
    case LOOK_UP:
        return model->present[key] ? (uint8_t)(model->values[key] + 7 * (map->value_size - 1))
                                   : -ENOENT;
    case DELETE:
        return model_delete(model, key);
    default:
        return model_update(model, key, task->value[0], task->flags);
    }
}

/* The order of a launch's threads shows only if they race for the last entries, so none does. */
static void plan_tasks(struct trial *trial, enum action action, int64_t *expected)
{
    static const uint64_t flags[] = {0, 0, 0, 1, 2, 3, UINT64_C(1) << 32};
    const struct map *map = rig_map(trial->rig, "hash");
    struct task *tasks = rig_values(trial->rig, "tasks");
    uint64_t flag = action == INSERT ? 1 : flags[random_below(&trial->seed, ARRAY_COUNT(flags))];
    uint32_t first = random_below(&trial->seed, MODEL_KEYS), spread = 2 + first % 60;
    bool was_full = trial->model.count == MAX_ENTRIES;

    for (uint32_t i = 0; i < THREADS; i++) {
        uint32_t key = (first + random_below(&trial->seed, spread)) % MODEL_KEYS;

        tasks[i] = (struct task){.flags = flag, .action = action};
        model_key(map, key, tasks[i].key);
        model_value(map, random_next(&trial->seed), tasks[i].value);
        expected[i] = act_in_model(&trial->model, map, &tasks[i], key);
        if (expected[i] == -E2BIG && !was_full) {
            tasks[i].action = IDLE;
            expected[i] = 0;
        }
        trial->losses += expected[i] == -E2BIG;
    }
}

static void launch(struct trial *trial, const struct ir_program *program, uint32_t threads)
{
    struct rig *rig = trial->rig;
    struct exec_job job = {&rig_probe(rig, "act")->probe, program, &rig->set.maps,
                           .launch = {.grid = {1, 1, 1}, .block = {threads, 1, 1}}};

    assert_succeeds(trial->runner.run(trial->runner.context, &job, rig->image, &error));
}

static void check_map(const struct trial *trial)
{
    struct hash_view view = rig_hash(trial->rig, "hash");

    assert_true(model_agrees(&trial->model, &view));
    assert_int_equal(audit_hash(&view), trial->model.count);
    assert_int_equal(rig_losses(trial->rig, "hash"), trial->losses);
}

static void try_probe(struct rig *rig, struct exec_runner runner, bool deletes)
{
    struct trial trial = {rig, runner, {.max_entries = MAX_ENTRIES}, .seed = 5};
    const struct task *tasks = (rig_reset(rig), rig_values(rig, "tasks"));

    for (unsigned round = 0; round < 18; round++) {
        int64_t expected[THREADS];

        plan_tasks(&trial, deletes && round >= 12 && round % 2 ? DELETE : round % 3, expected);
        launch(&trial, &rig_probe(rig, "act")->program, THREADS);
        for (uint32_t i = 0; i < THREADS; i++)
            assert_int_equal(tasks[i].result, expected[i]);
        check_map(&trial);
    }
    assert_true(trial.losses > 0);
}

static void probes_behave_as_in_linux(void **state)
{
    (void)state;
    if (!clang_is_usable())
        skip();
    for (size_t i = 0; i < ARRAY_COUNT(shapes); i++) {
        struct rig *rig = rig_of(shapes[i]);
        struct emulated emulated = {.register_budget = i % 2 ? 24 : 32, .at_exit = i / 2};

        for (enum exec_backend backend = EXEC_INTERP; backend <= EXEC_IR; backend++) {
            struct executor *executor;

            assert_succeeds(executor_new(backend, &executor, &error));
            try_probe(rig, executor_runner(executor), shapes[i].deletes);
            executor_free(executor);
        }
        try_probe(rig, emulated_runner(&emulated), shapes[i].deletes);
        rig_free(rig);
    }
}

static struct hash_request *request_at(const struct trial *trial, uint32_t index)
{
    const struct map *map = rig_map(trial->rig, "hash");

    return (void *)(trial->rig->image + hash_requests_offset(map) +
                    (size_t)index * hash_shape_of(map).request_bytes);
}

/* Fills in a request and returns its result. Deleted nodes are released in the next batch. */
static int32_t plan_request(struct trial *trial, struct hash_request *request, uint32_t key)
{
    struct hash_view view = rig_hash(trial->rig, "hash");
    uint8_t stamp = random_next(&trial->seed);

    *request = (struct hash_request){HASH_FIND + random_below(&trial->seed, 3),
                                     .flags = random_below(&trial->seed, 4)};
    memset(request->key, 0xff, sizeof request->key);
    model_key(view.map, key, request->key);
    model_value(view.map, stamp, request->value);
    if (request->operation == HASH_UPDATE)
        return model_update(&trial->model, key, stamp, request->flags);
    if (request->operation == HASH_DELETE)
        model_delete(&trial->model, key);
    return hash_find(&view, request->key);
}

static void try_service(struct trial *trial, const struct ir_program *service)
{
    const struct map *map = rig_map(trial->rig, "hash");
    uint32_t count = min_u64(hash_shape_of(map).request_count, 40), releases = 0;
    int32_t expected[40], deleted[40];

    for (uint32_t i = 0; i < count; i++) {
        expected[i] = plan_request(trial, request_at(trial, i), i);
        if (request_at(trial, i)->operation == HASH_DELETE && expected[i] >= 0)
            deleted[releases++] = expected[i];
    }
    launch(trial, service, THREADS);
    for (uint32_t i = 0; i < count; i++) {
        assert_int_equal(request_at(trial, i)->result, expected[i]);
        assert_int_equal(request_at(trial, i)->operation, HASH_NOTHING);
    }
    for (int twice = 0; releases && !hash_is_pinned(map) && twice < 2; twice++) {
        for (uint32_t i = 0; i < releases; i++)
            *request_at(trial, i) = (struct hash_request){HASH_RELEASE, .number = deleted[i]};
        launch(trial, service, releases);
        for (uint32_t i = 0; i < releases; i++)
            assert_int_equal(request_at(trial, i)->result, twice ? -EBUSY : 0);
    }
    check_map(trial);
}

static void the_service_behaves_as_in_linux(void **state)
{
    (void)state;
    if (!clang_is_usable())
        skip();
    for (size_t i = 0; i < ARRAY_COUNT(shapes); i++) {
        struct emulated emulated = {.register_budget = 64};
        struct trial trial = {
            rig_of(shapes[i]), emulated_runner(&emulated), {.max_entries = MAX_ENTRIES}, .seed = i};
        struct ir_program service;
        int status =
            ir_hash_service(&trial.rig->set.maps, rig_map(trial.rig, "hash"), &service, NULL);

        assert_int_equal(status, shapes[i].on_host ? -EINVAL : 0);
        for (unsigned round = 0; !status && round < 8; round++)
            try_service(&trial, &service);
        ir_program_free(&service);
        rig_free(trial.rig);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probes_behave_as_in_linux),
        cmocka_unit_test(the_service_behaves_as_in_linux),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
