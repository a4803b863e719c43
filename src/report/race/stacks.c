#include "report/race/stacks.h"

#include <search.h>
#include <sys/stat.h>

#include "symbols/symbols.h"

struct code_file {
    const char *path;
    struct symbol_file *symbols; /* NULL if it cannot be read */
};

/* An address, and the frames that it stands for. */
struct named_address {
    struct shared_race_frame address;
    struct code_frame *frames;
    size_t count;
};

struct stack_reader {
    struct report *report;
    const struct shared_memory *shared;
    void *addresses; /* a tree of struct named_address */
    struct code_file files[SHARED_LIST_ITEMS];
    struct code_place stacks[SHARED_LIST_ITEMS];
    union {
        struct shared_race_file file;
        struct shared_race_line line;
        uint8_t bytes[SHARED_RECORD_BYTES];
    } record;
};

struct stack_reader *stack_reader_new(struct report *report, const struct shared_memory *shared)
{
    struct stack_reader *reader = calloc(1, sizeof *reader);

    if (reader) {
        reader->report = report;
        reader->shared = shared;
    }
    return reader;
}

static void leave_to_arena(void *node)
{
    (void)node;
}

void stack_reader_free(struct stack_reader *reader)
{
    if (!reader)
        return;
    for (size_t i = 0; i < ARRAY_COUNT(reader->files); i++)
        symbol_file_close(reader->files[i].symbols);
    tdestroy(reader->addresses, leave_to_arena);
    free(reader);
}

static void *allocate(struct stack_reader *reader, size_t count, size_t size)
{
    void *memory = arena_alloc(&reader->report->arena, count, size);

    reader->report->out_of_memory |= !memory;
    return memory;
}

/* Another build's lines would look right, and be wrong. */
static int open_unchanged(const struct shared_race_file *record, struct symbol_file **out,
                          struct error *error)
{
    struct stat now;

    if (stat(record->path, &now))
        return error_set(error, ENOENT, "%s: %s", record->path, strerror(errno));
    if ((uint64_t)now.st_size != record->size || now.st_mtim.tv_sec != record->modified_s ||
        now.st_mtim.tv_nsec != record->modified_ns)
        return error_set(error, ESTALE, "%s has changed since it was loaded", record->path);
    return symbol_file_open(record->path, out, error);
}

static const struct code_file *get_file(struct stack_reader *reader, uint64_t number)
{
    const struct shared_race_file *record = &reader->record.file;
    struct error error;

    if (number - 1 >= ARRAY_COUNT(reader->files))
        return NULL;
    struct code_file *file = &reader->files[number - 1];

    if (file->path)
        return file;
    int size = shared_list_read(reader->shared, SHARED_RACE_FILES, number - 1, &reader->record);

    if (size <= (int)sizeof *record || reader->record.bytes[size - 1])
        return NULL;
    file->path = arena_strdup(&reader->report->arena, record->path);
    reader->report->out_of_memory |= !file->path;
    if (file->path && open_unchanged(record, &file->symbols, &error))
        report_add_note(reader->report, "some frames have no names: %s", error.text);
    return file->path ? file : NULL;
}

static bool name_frames(struct stack_reader *reader, struct named_address *named)
{
    static const struct code_file anonymous;
    struct symbol_frame found[SYMBOLS_MAX_FRAMES] = {0};
    uint64_t offset = named->address.offset;
    const struct code_file *file =
        named->address.file ? get_file(reader, named->address.file) : &anonymous;

    if (!file)
        return false;
    if (file->symbols)
        offset = symbol_file_address(file->symbols, offset);
    named->count = file->symbols ? symbol_file_describe(file->symbols, offset, found) : 1;
    named->frames = allocate(reader, named->count, sizeof *named->frames);
    for (size_t i = 0; named->frames && i < named->count; i++) {
        named->frames[i] = (struct code_frame){
            .function = code_name_make(reader->report, found[i].function),
            .file = found[i].file,
            .line = found[i].line,
            .library = file->path,
            .offset = offset,
            .is_inlined = i + 1 < named->count,
        };
        code_frame_finish(reader->report, &named->frames[i]);
    }
    return named->frames;
}

static bool name_script_frame(struct stack_reader *reader, struct named_address *named)
{
    const struct shared_race_line *record = &reader->record.line;
    uint64_t index = named->address.offset - 1;
    int size = index < SHARED_LIST_ITEMS
                   ? shared_list_read(reader->shared, SHARED_RACE_LINES, index, &reader->record)
                   : 0;

    if (size <= (int)sizeof *record || reader->record.bytes[size - 1] ||
        sizeof *record + strlen(record->text) + 1 == (size_t)size)
        return false;
    const char *name =
        arena_strdup(&reader->report->arena, record->text + strlen(record->text) + 1);

    reader->report->out_of_memory |= !name;
    named->frames = name ? allocate(reader, 1, sizeof *named->frames) : NULL;
    if (!named->frames)
        return false;
    /* A suppression may leave out the class, as a traceback does. */
    const char *dot = strrchr(name, '.');

    named->count = 1;
    *named->frames = (struct code_frame){
        .function = {.mangled = dot ? dot + 1 : name,
                     .full = name,
                     .templated = name,
                     .brief = name},
        .file = record->text,
        .line = record->line,
        .is_script = true,
    };
    code_frame_finish(reader->report, named->frames);
    return true;
}

static int compare_addresses(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct shared_race_frame));
}

static const struct named_address *get_address(struct stack_reader *reader,
                                               struct shared_race_frame address)
{
    struct named_address **known = tfind(&address, &reader->addresses, compare_addresses);

    if (known)
        return *known;
    struct named_address *named = allocate(reader, 1, sizeof *named);

    if (!named)
        return NULL;
    named->address = address;
    if (!(address.file == RACE_SCRIPT ? name_script_frame : name_frames)(reader, named))
        return NULL;
    tsearch(named, &reader->addresses, compare_addresses);
    return named;
}

static bool runs_script(const struct named_address *named)
{
    static const char loop[] = "_PyEval_EvalFrame";
    const char *name = named->frames[named->count - 1].function.mangled;

    return name && !strncmp(name, loop, strlen(loop));
}

/* A script's frames go before the interpreter's loop, and so before a program that embeds it. */
static void put_script_in_place(const struct named_address **named, size_t depth)
{
    size_t at = 0, script = 0;

    while (script < depth && named[script]->address.file != RACE_SCRIPT)
        script++;
    while (at < script && !runs_script(named[at]))
        at++;
    for (; script < depth; at++, script++) {
        const struct named_address *moved = named[script];

        for (size_t i = script; i > at; i--)
            named[i] = named[i - 1];
        named[at] = moved;
    }
}

static bool read_stack(struct stack_reader *reader, uint32_t index, struct code_place *out)
{
    struct shared_race_frame addresses[RACE_STACK_FRAMES];
    const struct named_address *named[RACE_STACK_FRAMES];
    int size = shared_list_read(reader->shared, SHARED_RACE_STACKS, index, &reader->record);
    size_t depth = size / sizeof *addresses, count = 0;

    if (size <= 0 || size % sizeof *addresses || depth > RACE_STACK_FRAMES)
        return false;
    memcpy(addresses, &reader->record, size);
    for (size_t i = 0; i < depth; i++) {
        named[i] = get_address(reader, addresses[i]);
        if (!named[i])
            return false;
        count += named[i]->count;
        out->has_script |= addresses[i].file == RACE_SCRIPT;
    }
    put_script_in_place(named, depth);
    out->frames = allocate(reader, count, sizeof *out->frames);
    for (size_t i = 0; out->frames && i < depth; i++)
        for (size_t inlined = 0; inlined < named[i]->count; inlined++)
            out->frames[out->count++] = &named[i]->frames[inlined];
    return out->frames;
}

bool stack_reader_get(struct stack_reader *reader, uint32_t number, struct code_place *out)
{
    *out = (struct code_place){0};
    if (!number || number > ARRAY_COUNT(reader->stacks))
        return !number;
    struct code_place *stack = &reader->stacks[number - 1];

    if (!stack->frames && !read_stack(reader, number - 1, stack))
        return false;
    *out = *stack;
    return true;
}
