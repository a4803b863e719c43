#include "loader/relocate.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/map_bytes.h"
#include "base/util.h"
#include "loader/capture.h"
#include "loader/message.h"
#include "loader/section.h"
#include "loader/service.h"

enum { CPU_SECONDS = 10, SYSCALL_ARGUMENTS = 6 };

/* libbpf names the maps of globals after the object: "globals.bss". */
#define OBJECT_NAME "globals"

/* libbpf's callbacks take no context. These are set in the child only. */
static struct bpf_service *service;
static struct error service_refusal, libbpf_warning;

long __real_syscall(long number, ...);
long __wrap_syscall(long number, ...);

/* The linker sends every call of syscall() here. Like the real one, this reads six arguments
 * however many were passed. */
__attribute__((no_sanitize_address)) long __wrap_syscall(long number, ...)
{
    long args[SYSCALL_ARGUMENTS];
    va_list list;

    va_start(list, number);
    for (int i = 0; i < SYSCALL_ARGUMENTS; i++)
        args[i] = va_arg(list, long);
    va_end(list);
    if (number != SYS_bpf)
        return __real_syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
    int result = service ? bpf_service_call(service, (int)args[0], (const void *)args[1],
                                            (unsigned)args[2], &service_refusal)
                         : -ENOSYS;

    if (result < 0)
        errno = -result;
    return result < 0 ? -1 : result;
}

/* The first warning is the cause; later ones only say that the load failed. */
static int keep_first_warning(enum libbpf_print_level level, const char *format, va_list args)
{
    static const char prefix[] = "libbpf: ";
    char text[sizeof libbpf_warning.text];

    if (level != LIBBPF_WARN || *libbpf_warning.text)
        return 0;
    vsnprintf(text, sizeof text, format, args);
    const char *line = text + (strncmp(text, prefix, strlen(prefix)) ? 0 : strlen(prefix));

    error_format(&libbpf_warning, "%.*s", (int)strcspn(line, "\n"), line);
    return 0;
}

static int explain_failure(int code, struct error *error)
{
    char text[128];

    if (*service_refusal.text)
        return error_set(error, EINVAL, "%s", service_refusal.text);
    if (strstr(libbpf_warning.text, "BTF is required"))
        return error_set(error, EINVAL, "its maps need type information (BTF); compile with -g");
    if (strstr(libbpf_warning.text, "bad map relo against"))
        return error_set(error, EINVAL, "%s; a global's section must begin with .data or .rodata",
                         libbpf_warning.text);
    if (sscanf(libbpf_warning.text, "failed to find BTF for extern '%127[^']", text) == 1)
        return error_set(error, EINVAL, "'%s' is declared but not defined; a probe is one file",
                         text);
    libbpf_strerror(code, text, sizeof text);
    return error_set(error, EINVAL, "cannot load it: %s",
                     *libbpf_warning.text ? libbpf_warning.text : text);
}

/* Sections are checked first, as libbpf would look for some of them in the running kernel. */
static int prepare_programs(struct bpf_object *object, struct message_head *head)
{
    struct bpf_program *program;
    struct arena arena = {0};
    int status = 0;

    bpf_object__for_each_program (program, object) {
        struct probe probe = {.section = bpf_program__section_name(program)};

        if (status || !bpf_program__autoload(program))
            continue;
        status = section_parse(&arena, &probe, &head->error);
        bpf_program__set_type(program, BPF_PROG_TYPE_KPROBE);
        head->program_count++;
    }
    arena_free(&arena);
    if (!status && !head->program_count)
        return error_set(&head->error, ENOENT,
                         "no probe in it; mark a function with SEC(\"gpu/entry/*\")");
    return status;
}

/* What loading makes libbpf forget, or must not act on. */
struct map_note {
    uint32_t value_type_id;
    char *pin_path;
};

static int load_object(struct bpf_object *object, struct map_note *notes, struct message_head *head)
{
    int status = prepare_programs(object, head);
    struct bpf_map *map;

    if (status)
        return status;
    bpf_object__for_each_map (map, object) {
        const char *pin_path = bpf_map__pin_path(map);

        if (head->map_count < MAX_USER_MAPS)
            notes[head->map_count] = (struct map_note){bpf_map__btf_value_type_id(map),
                                                       pin_path ? strdup(pin_path) : NULL};
        bpf_map__set_pin_path(map, NULL);
        head->map_count++;
    }
    if (head->map_count > MAX_USER_MAPS)
        return error_set(&head->error, E2BIG, "%u maps; the limit is %d", head->map_count,
                         MAX_USER_MAPS);
    status = bpf_object__load(object);
    return status ? explain_failure(status, &head->error) : 0;
}

static void put_text(FILE *stream, const char *text)
{
    message_put(stream, text, strlen(text));
}

static bool put_map(FILE *stream, const struct bpf_map *map, const struct map_note *note)
{
    const struct served_map *served = bpf_service_map(service, bpf_map__fd(map));
    const char *name = bpf_map__name(map);

    if (!served)
        return false;
    bool holds_descriptors =
        served->definition.type == MAP_PERF_EVENTS && served->definition.value_size == sizeof(int);
    struct message_map record = {
        .index = served->index,
        .type = served->definition.type,
        .key_size = served->definition.key_size,
        .value_size = served->definition.value_size,
        .max_entries = served->definition.max_entries,
        .key_type_id = bpf_map__btf_key_type_id(map),
        .value_type_id = holds_descriptors ? 0 : note->value_type_id,
        .read_only = served->definition.read_only,
        .frozen = served->frozen,
        .holds_globals = bpf_map__is_internal(map),
    };
    /* libbpf fills no other maps. */
    bool is_filled = record.holds_globals && served->entries.values &&
                     !bytes_are_zero(served->entries.values, record.value_size);

    message_put(stream, &record, sizeof record);
    put_text(stream, record.holds_globals ? name + strcspn(name, ".") : name);
    put_text(stream, note->pin_path ? note->pin_path : "");
    message_put(stream, served->entries.values, is_filled ? record.value_size : 0);
    return true;
}

static bool put_program(FILE *stream, const struct bpf_program *program, struct btf *btf)
{
    const struct served_program *loaded = bpf_service_program(service, bpf_program__fd(program));
    const struct ebpf_program *served = loaded ? &loaded->code : NULL;
    struct message_line *lines = served ? calloc(served->line_count + 1, sizeof *lines) : NULL;

    if (!lines)
        return false;
    for (uint32_t i = 0; i < served->line_count; i++) {
        const struct ebpf_line *line = &served->lines[i];

        lines[i] =
            (struct message_line){line->pc, line->line, line->column,
                                  btf__find_str(btf, line->file), btf__find_str(btf, line->text)};
    }
    put_text(stream, bpf_program__name(program));
    put_text(stream, bpf_program__section_name(program));
    message_put(stream, served->slots, served->slot_count * sizeof *served->slots);
    message_put(stream, lines, served->line_count * sizeof *lines);
    free(lines);
    return true;
}

static bool put_object(FILE *stream, const struct bpf_object *object, const struct map_note *notes)
{
    struct btf *btf = bpf_object__btf(object);
    uint32_t btf_size = 0;
    const void *raw_btf = btf ? btf__raw_data(btf, &btf_size) : NULL;
    struct bpf_program *program;
    struct bpf_map *map;

    message_put(stream, raw_btf, btf_size);
    bpf_object__for_each_map (map, object)
        if (!put_map(stream, map, notes++))
            return false;
    bpf_object__for_each_program (program, object)
        if (bpf_program__autoload(program) && !put_program(stream, program, btf))
            return false;
    return true;
}

/* A probe never meets Linux's structures, so types from vmlinux.h, such as struct pt_regs, are
 * relocated against the object's own, which leaves them as they were compiled. NULL if that fails.
 */
static const char *path_of_copy(const struct bytes *file)
{
    static char path[32];
    int fd = memfd_create("object", MFD_CLOEXEC);

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return fd >= 0 && write(fd, file->data, file->size) == (ssize_t)file->size ? path : NULL;
}

static bool write_message(const struct bytes *file, FILE *stream)
{
    LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = OBJECT_NAME,
                .btf_custom_path = path_of_copy(file));
    struct message_head head = {0};
    struct map_note notes[MAX_USER_MAPS] = {0};

    libbpf_set_print(keep_first_warning);
    struct bpf_object *object = bpf_object__open_mem(file->data, file->size, &options);

    head.status = object ? load_object(object, notes, &head) : explain_failure(-errno, &head.error);
    message_put(stream, &head, sizeof head);
    return (head.status || put_object(stream, object, notes)) && !fflush(stream) && !ferror(stream);
}

/* A crash here is an expected way to fail: no handler, core dump or last words. */
static void confine_child(void)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

    for (size_t i = 0; i < ARRAY_COUNT(faults); i++)
        signal(faults[i], SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO);
    child_limit(0, RLIMIT_CPU, CPU_SECONDS);
#ifndef __SANITIZE_ADDRESS__ /* its shadow memory would count */
    child_limit(0, RLIMIT_DATA, (rlim_t)MAP_MEMORY_LIMIT * 2);
#endif
}

static _Noreturn void run_child(const struct bytes *object, int fd)
{
    confine_child();
    FILE *stream = fdopen(fd, "w");

    service = bpf_service_new();
    _exit(stream && service && write_message(object, stream) ? 0 : 1);
}

int relocate_object(const struct bytes *object, struct bytes *message, struct error *error)
{
    int fd = capture_open(error);

    if (fd < 0)
        return fd;
    pid_t child = fork();
    int status;

    if (!child)
        run_child(object, fd);
    if (child < 0)
        status = error_set(error, EAGAIN, "cannot start a process: %s", strerror(errno));
    else if (child_wait(child))
        status = error_set(error, EINVAL, "damaged object file: libbpf could not get through it");
    else
        status = capture_read(fd, (size_t)MAP_MEMORY_LIMIT * 2, message, error);
    close(fd);
    return status;
}
