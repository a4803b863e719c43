/* The PTX that a cubin carries has lost its .loc directives. A site there is found in the machine
 * code first, through a second table that gives each instruction's line in the PTX. */
#include "splice/lines.h"

#include "splice/line_table.h"

struct image_lines {
    struct line_table *source, *ptx; /* the second only for sites in PTX */
    line_spans by_ptx_line;          /* read at first use */
};

struct known_path {
    const struct line_file *file;
    const char *path;
};

struct search {
    struct image_lines *lines;
    struct arena *arena;
    struct error *error;
    uint32_t section; /* that the spans are of, or 0 */
    line_spans spans; /* by address */
    VEC(struct known_path) paths;
    bool out_of_memory;
};

int image_lines_copy(const struct cubin *cubin, bool for_ptx, struct image_lines **out,
                     struct error *error)
{
    struct image_lines *lines = calloc(1, sizeof *lines);
    int status = lines ? line_table_copy(cubin, ".debug_line", &lines->source, error)
                       : error_no_memory(error);

    if (!status && lines->source && for_ptx)
        status = line_table_copy(cubin, ".nv_debug_line_sass", &lines->ptx, error);
    *out = !status && (for_ptx ? lines->ptx : lines->source) ? lines : NULL;
    if (!*out)
        image_lines_free(lines);
    return status;
}

void image_lines_free(struct image_lines *lines)
{
    if (!lines)
        return;
    line_table_free(lines->source);
    line_table_free(lines->ptx);
    vec_free(&lines->by_ptx_line);
    free(lines);
}

typedef int comparer(const void *, const void *);

static int compare_addresses(const void *a, const void *b)
{
    const struct line_span *left = a, *right = b;

    return (left->start > right->start) - (left->start < right->start);
}

static int compare_lines(const void *a, const void *b)
{
    uint32_t left = ((const struct line_span *)a)->innermost.line;
    uint32_t right = ((const struct line_span *)b)->innermost.line;

    return (left > right) - (left < right);
}

static int compare_with_span(const void *key, const void *item)
{
    const struct line_span *span = item;
    uint64_t address = ((const struct line_span *)key)->start;

    return (address >= span->end) - (address < span->start);
}

static int read_in_order(struct line_table *table, uint32_t section, comparer *compare,
                         line_spans *spans, struct error *error)
{
    int status = line_table_read(table, section, spans, error);

    if (status)
        vec_free(spans);
    else if (spans->count)
        qsort(spans->items, spans->count, sizeof *spans->items, compare);
    return status;
}

static const struct line_span *find_span(const line_spans *spans, const struct line_span *key,
                                         comparer *compare)
{
    return spans->count ? bsearch(key, spans->items, spans->count, sizeof *key, compare) : NULL;
}

static struct source_line name_place(struct search *search, struct line_place where)
{
    const struct line_file *file = where.file;

    if (!file || !where.line)
        return (struct source_line){0};
    vec_for_each (known, &search->paths)
        if (known->file == file)
            return (struct source_line){known->path, where.line};
    const char *directory = *file->name == '/' ? "" : file->directory;
    size_t length = strnlen(directory, LINES_MAX_PATH_BYTES / 2);
    const char *path = arena_printf(search->arena, "%.*s%s%.*s", (int)length, directory,
                                    length && directory[length - 1] != '/' ? "/" : "",
                                    (int)(LINES_MAX_PATH_BYTES - 1 - length), file->name);

    search->out_of_memory |= !path || !vec_push(&search->paths, (struct known_path){file, path});
    return (struct source_line){path, where.line};
}

/* code gives a section and an address. */
static int find_source(struct search *search, const struct line_span *code, struct site_source *out)
{
    if (code->section != search->section) {
        int status = read_in_order(search->lines->source, code->section, compare_addresses,
                                   &search->spans, search->error);

        if (status)
            return status;
        search->section = code->section;
    }
    const struct line_span *span = find_span(&search->spans, code, compare_with_span);

    if (span)
        *out = (struct site_source){name_place(search, span->innermost),
                                    name_place(search, span->outermost)};
    return search->out_of_memory ? error_no_memory(search->error) : 0;
}

static int find_sources(struct search *search, const struct spliced_function *function,
                        struct site_source *sources)
{
    struct image_lines *lines = search->lines;
    int status = 0;

    if (lines->ptx && !lines->by_ptx_line.items)
        status = read_in_order(lines->ptx, 0, compare_lines, &lines->by_ptx_line, search->error);
    for (uint32_t i = 0; !status && i < function->site_count; i++) {
        uint32_t offset = function->sites[i].offset;
        struct line_span site = {function->section, offset, .innermost.line = offset};
        const struct line_span *code =
            lines->ptx ? find_span(&lines->by_ptx_line, &site, compare_lines) : &site;

        if (code)
            status = find_source(search, code, &sources[i]);
    }
    return status;
}

static bool came_with_sources(const struct spliced_function *function)
{
    for (uint32_t i = 0; function->sources && i < function->site_count; i++)
        if (function->sources[i].innermost.file)
            return true;
    return false;
}

int spliced_function_sources(const struct spliced_image *image,
                             const struct spliced_function *function, struct arena *arena,
                             const struct site_source **out, struct error *error)
{
    *out = came_with_sources(function) ? function->sources : NULL;
    if (*out || !image->lines || !function->site_count)
        return 0;

    struct search search = {image->lines, arena, .error = error};
    struct site_source *sources = arena_alloc(arena, function->site_count, sizeof *sources);
    int status = sources ? find_sources(&search, function, sources) : error_no_memory(error);

    vec_free(&search.spans);
    vec_free(&search.paths);
    *out = status ? NULL : sources;
    return status;
}
