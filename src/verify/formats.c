#include "verify/formats.h"

#include <string.h>

#include "base/util.h"
#include "verify/limits.h"
#include "verify/visit.h"

static void join_string(struct verified_string *into, uint32_t *cut, const struct string *string)
{
    struct pointer_facts facts = access_facts(&string->access);

    if (!into->size) {
        *into = (struct verified_string){.sure_size = UINT32_MAX, .constant = string->constant};
        *cut = UINT32_MAX;
    }
    if (!string->has_nul)
        *cut = min_u64(*cut, string->access.size);
    if (into->constant != string->constant)
        into->constant = NULL;
    pointer_facts_join(&into->pointer, &facts);
    into->size = min_u64(max_u64(into->size, string->access.size), *cut);
    into->sure_size = min_u64(min_u64(into->sure_size, string->sure_size), into->size);
}

static int find_or_add(struct formats *formats, uint32_t step, const struct print *print,
                       struct gathered_format **out, struct fault *fault)
{
    unsigned count = 0;

    for (uint32_t number = formats->firsts[step]; number; number = (*out)->next, count++) {
        *out = &formats->list.items[number - 1];
        if (!strcmp((*out)->text, print->format))
            return 0;
    }
    if (count == VERIFY_MAX_FORMATS)
        return refuse(fault, "limit", "use one format, with %s for what differs",
                      "the call may print more than %d formats", VERIFY_MAX_FORMATS);
    *out = vec_extend(&formats->list, 1);
    if (!*out)
        return -ENOMEM;
    (*out)->next = formats->firsts[step];
    (*out)->step = step;
    (*out)->argument_count = print->argument_count;
    memcpy((*out)->text, print->format, strlen(print->format) + 1);
    formats->firsts[step] = formats->list.count;
    return 0;
}

int formats_add(struct formats *formats, const struct machine *machine, uint32_t step,
                const struct print *print, struct fault *fault)
{
    struct gathered_format *format = NULL;

    if (!formats->firsts)
        formats->firsts = calloc(machine->graph->count, sizeof *formats->firsts);
    int status = formats->firsts ? find_or_add(formats, step, print, &format, fault) : -ENOMEM;

    for (uint32_t i = 0; !status && i < print->argument_count; i++)
        if (print->strings[i].access.size) {
            join_string(&format->strings[i], &format->cuts[i], &print->strings[i]);
            status = pointer_facts_require_plain(&format->strings[i].pointer, machine->maps, fault);
        }
    return status;
}

/* A format's marks are where it first differs from each of the others. */
static bool find_marks(struct arena *arena, struct verified_format *format,
                       const struct verified_format *all, uint32_t count)
{
    uint16_t *marks = arena_alloc(arena, count, sizeof *marks);
    bool is_mark[FORMAT_MAX_BYTES] = {0};

    for (const struct verified_format *other = all; other < all + count; other++) {
        size_t at = 0;

        while (other != format && other->text[at] == format->text[at])
            at++;
        is_mark[at] |= other != format;
    }
    for (uint16_t at = 0; marks && at < FORMAT_MAX_BYTES; at++)
        if (is_mark[at])
            marks[format->mark_count++] = at;
    format->marks = marks;
    return marks;
}

static bool publish_step(const struct formats *formats, uint32_t first, struct arena *arena,
                         struct verified_step *step)
{
    uint32_t count = 0;

    for (uint32_t number = first; number; number = formats->list.items[number - 1].next)
        count++;
    struct verified_format *all = arena_alloc(arena, count, sizeof *all), *format = all;

    for (uint32_t number = first; all && number; format++) {
        const struct gathered_format *gathered = &formats->list.items[number - 1];

        format->text = arena_strdup(arena, gathered->text);
        if (!format->text)
            return false;
        format->argument_count = gathered->argument_count;
        memcpy(format->strings, gathered->strings, sizeof format->strings);
        number = gathered->next;
    }
    for (uint32_t i = 0; all && i < count; i++)
        if (!find_marks(arena, &all[i], all, count))
            return false;
    step->formats = all;
    step->format_count = count;
    return all;
}

int formats_publish(const struct formats *formats, struct arena *arena, struct verified_step *steps)
{
    vec_for_each (format, &formats->list)
        if (!steps[format->step].formats &&
            !publish_step(formats, formats->firsts[format->step], arena, &steps[format->step]))
            return -ENOMEM;
    return 0;
}

void formats_free(struct formats *formats)
{
    vec_free(&formats->list);
    free(formats->firsts);
}
