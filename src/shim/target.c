#include "shim/target.h"

#include <bpf/btf.h>
#include <inttypes.h>

#include "shim/meeting.h"
#include "shim/symbol.h"

enum { TARGET_MAX_BYTES = 64 << 10, FIRST_GPU_HELPER = 500 };

static int read_uprobe(const char *path, pid_t pid, struct target *out, struct error *error)
{
    const char *symbol;
    int status = symbol_find_call(path, out->offset, &shim.arena, &symbol, error);

    if (status)
        return status;
    if (pid != -1)
        return error_set(error, ENOTSUP,
                         "the uprobe on %s names a process; pass -1, and it runs in every command "
                         "that warpbee start runs",
                         symbol);
    out->offset = 0;
    out->name = arena_printf(&shim.arena, "%s:%s", basename(path), symbol);
    return 0;
}

int target_read(enum event_kind kind, const struct perf_event_attr *attr, pid_t pid,
                struct target *out, struct error *error)
{
    const char *name = (const char *)(uintptr_t)attr->config1;
    int status = 0;

    if (!name)
        return error_set(error, EINVAL, "a kprobe or uprobe needs a name, not an address");
    if (strnlen(name, TARGET_MAX_BYTES) == TARGET_MAX_BYTES)
        return error_set(error, E2BIG, "a probe's target is named by over %d characters",
                         TARGET_MAX_BYTES - 1);
    *out = (struct target){kind, pmu_is_return_probe(attr), NULL, attr->config2};
    if (kind == EVENT_UPROBE)
        status = read_uprobe(name, pid, out, error);
    else
        out->name = arena_strdup(&shim.arena, name);
    return status || out->name ? status : error_no_memory(error);
}

static bool is_written_for_gpu(const struct served_program *program)
{
    const struct ebpf_slot *slots = program->code.slots;

    for (const struct ebpf_slot *slot = slots; slot < slots + program->code.slot_count; slot++)
        if (slot->opcode == (BPF_JMP | BPF_CALL) && !slot->src && slot->imm >= FIRST_GPU_HELPER)
            return true;
    return !strncmp(program->name, "cuda__", strlen("cuda__"));
}

/* A line is "ADDRESS TYPE NAME", and may go on with a module's name. */
static bool linux_has_function(const char *name)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    char line[1024], type, symbol[512];
    bool found = false;

    while (symbols && !found && fgets(line, sizeof line, symbols))
        found = strstr(line, name) && sscanf(line, "%*s %c %511s", &type, symbol) == 2 &&
                strchr("tTwW", type) && !strcmp(symbol, name);
    if (symbols)
        fclose(symbols);
    return found;
}

bool target_is_linux_function(const struct target *target, const struct served_program *program)
{
    return target->kind == EVENT_KPROBE && !strstr(target->name, "_Z") &&
           !is_written_for_gpu(program) && linux_has_function(target->name);
}

/* libbpf passes on a section's name only up to the first character that Linux's names lack, such
 * as a list's comma. The whole is among the object's strings. */
static const char *restore_section(const struct served_program *program, const char *section)
{
    const char *text, *found = NULL;
    size_t length = strlen(section);

    for (uint32_t at = 0; program->btf && (text = btf__str_by_offset(program->btf, at));
         at += strlen(text) + 1) {
        if (strncmp(text, section, length) != 0 || (text[length] && !strchr(",*?[$", text[length])))
            continue;
        if (found && strcmp(found, text) != 0) {
            shim_say("%s attaches to the first name only: libbpf cuts the sections '%.200s' and "
                     "'%.200s' to the same name; begin them with different kernels",
                     program->name, found, text);
            return section;
        }
        found = text;
    }
    return found ? found : section;
}

int target_name_section(const struct target *target, const struct served_program *program,
                        const char **out, struct error *error)
{
    if (target->offset)
        return error_set(error, ENOTSUP,
                         "%s: a kprobe runs at a kernel's entry or exit, not at offset %" PRIu64,
                         program->name, target->offset);
    if (target->kind == EVENT_KPROBE && !strcmp(target->name, "__directly_run")) {
        shim_say("to run %s: warpbee start warpbee direct %s", program->name, program->name);
        *out = arena_printf(&shim.arena, "gpu/entry/" MEETING_DIRECT_PREFIX "%s", program->name);
        return *out ? 0 : error_no_memory(error);
    }
    *out = arena_printf(&shim.arena, "%c%sprobe/%s", target->kind == EVENT_KPROBE ? 'k' : 'u',
                        target->on_return ? "ret" : "", target->name);
    if (!*out)
        return error_no_memory(error);
    if (target->kind == EVENT_KPROBE)
        *out = restore_section(program, *out);
    return 0;
}
