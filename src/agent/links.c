#include "agent/links.h"

#include <string.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "agent/devices.h"
#include "base/util.h"
#include "splice/image.h"

enum { REMEMBERED = 16, MAX_INPUT_BYTES = 256 << 20 };

struct record {
    cu_link link; /* NULL once it is complete */
    uint64_t cubin_hash;
    struct link_recipe recipe;
};

/* Guarded by agent.lock. */
static struct record records[REMEMBERED];
static size_t records_made;

void link_recipe_free(struct link_recipe *recipe)
{
    vec_free(&recipe->inputs);
    arena_free(&recipe->arena);
    *recipe = (struct link_recipe){0};
}

static void forget(struct record *record)
{
    link_recipe_free(&record->recipe);
    *record = (struct record){0};
}

static struct record *find_open(cu_link link)
{
    for (size_t i = 0; link && i < REMEMBERED; i++)
        if (records[i].link == link)
            return &records[i];
    return NULL;
}

static bool ptx_may_be_used(void)
{
    struct gpu_kinds gpus = {0};
    bool used = false;

    devices_add_kinds(&gpus);
    for (size_t i = 0; i < gpus.count; i++)
        used |= backend_for(agent.trace.plan.backend, gpus.archs[i]) == BACKEND_PTX;
    return used;
}

/* The later options point to the application's memory, or ask for link-time optimisation. */
static bool copy_options(struct link_recipe *recipe, const struct jit_options *jit)
{
    for (unsigned i = 0; i < jit->count; i++)
        if (jit->names[i] >= CUDA_JIT_SYMBOL_NAMES)
            return false;
    if (!jit->count)
        return true;
    recipe->jit = (struct jit_options){
        jit->count, arena_copy(&recipe->arena, jit->names, jit->count * sizeof *jit->names),
        (void **)arena_copy(&recipe->arena, jit->values, jit->count * sizeof *jit->values)};
    return recipe->jit.names && recipe->jit.values;
}

static bool copy_input(struct link_recipe *recipe, struct link_input input)
{
    size_t size = input.kind == CUDA_INPUT_PTX ? strnlen(input.data, input.size) : input.size;
    void *copy = size <= MAX_INPUT_BYTES ? arena_alloc(&recipe->arena, size + 1, 1) : NULL;

    return copy &&
           vec_push(&recipe->inputs, (struct link_input){input.kind, memcpy(copy, input.data, size),
                                                         size + (input.kind == CUDA_INPUT_PTX)});
}

static bool enter(cu_result result, struct visit *visit)
{
    if (result || !agent_enter(visit))
        return false;
    pthread_mutex_lock(&agent.lock);
    return true;
}

static void leave(struct visit *visit)
{
    pthread_mutex_unlock(&agent.lock);
    agent_leave(visit);
}

cu_result links_note_create(cu_result result, const cu_link *link, struct jit_options jit)
{
    struct visit visit;

    if (!enter(result, &visit))
        return result;
    if (ptx_may_be_used()) {
        struct record *record = find_open(*link); /* one that was never completed */

        if (!record)
            record = &records[records_made++ % REMEMBERED];
        forget(record);
        if (copy_options(&record->recipe, &jit))
            record->link = *link;
    }
    leave(&visit);
    return result;
}

static bool only_asks_for_logs(const struct jit_options *jit)
{
    for (unsigned i = 0; i < jit->count; i++)
        if (!jit_option_is_output(jit->names[i]))
            return false;
    return true;
}

cu_result links_note_data(cu_result result, cu_link link, struct link_input input,
                          struct jit_options jit)
{
    struct visit visit;

    if (!enter(result, &visit))
        return result;
    struct record *record = find_open(link);

    if (record && !(only_asks_for_logs(&jit) && copy_input(&record->recipe, input)))
        forget(record);
    leave(&visit);
    return result;
}

/* A pipe has been emptied by the driver. */
static bool copy_file(struct link_recipe *recipe, unsigned kind, const char *path)
{
    struct bytes file = {0};
    struct stat status;
    bool copied = !stat(path, &status) && S_ISREG(status.st_mode) &&
                  !file_read(path, MAX_INPUT_BYTES, &file, NULL) &&
                  copy_input(recipe, (struct link_input){kind, file.data, file.size});

    free(file.data);
    return copied;
}

cu_result links_note_file(cu_result result, cu_link link, unsigned kind, const char *path,
                          struct jit_options jit)
{
    struct visit visit;

    if (!enter(result, &visit))
        return result;
    struct record *record = find_open(link);

    if (record && !(only_asks_for_logs(&jit) && copy_file(&record->recipe, kind, path)))
        forget(record);
    leave(&visit);
    return result;
}

cu_result links_note_complete(cu_result result, cu_link link, void *const *cubin)
{
    struct visit visit;
    struct image image;

    if (!enter(result, &visit))
        return result;
    struct record *record = find_open(link);

    if (record && cubin && !image_open_pointer(*cubin, &image, NULL) && image.kind == IMAGE_CUBIN) {
        record->link = NULL;
        record->cubin_hash = hash_bytes(HASH_SEED, image.data, image.size);
    }
    leave(&visit);
    return result;
}

bool links_find(const void *cubin, size_t size, struct link_recipe *out)
{
    uint64_t hash = hash_bytes(HASH_SEED, cubin, size);
    const struct record *record = records;

    *out = (struct link_recipe){0};
    pthread_mutex_lock(&agent.lock);
    while (record < records + REMEMBERED && record->cubin_hash != hash)
        record++;
    bool found = record < records + REMEMBERED && copy_options(out, &record->recipe.jit);

    for (size_t i = 0; found && i < record->recipe.inputs.count; i++)
        found = copy_input(out, record->recipe.inputs.items[i]);
    pthread_mutex_unlock(&agent.lock);
    if (!found)
        link_recipe_free(out);
    return found;
}
