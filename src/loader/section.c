#include "loader/section.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/host_call.h"
#include "base/util.h"

static const struct section_form {
    const char *prefix;
    enum probe_kind kind;
    bool is_list; /* a glob is never split: demangled names hold commas */
} forms[] = {
    {"gpu/entry", PROBE_ENTRY, false},     {"gpu/exit", PROBE_EXIT, false},
    {"gpu/mem", PROBE_BEFORE_SITE, false}, {"kprobe", PROBE_ENTRY, true},
    {"kretprobe", PROBE_EXIT, true},       {"host", PROBE_HOST, false},
    {"uprobe", PROBE_UPROBE, false},       {"uprobe.s", PROBE_UPROBE, false},
    {"uretprobe", PROBE_URETPROBE, false}, {"uretprobe.s", PROBE_URETPROBE, false},
};

/* What follows "PREFIX/", or NULL if the section has another prefix. */
static const char *skip_prefix(const char *section, const char *prefix)
{
    size_t length = strlen(prefix);

    if (strncmp(section, prefix, length) != 0 || (section[length] && section[length] != '/'))
        return NULL;
    return section + length + (section[length] == '/');
}

/* One name a line. "cuda_" is dropped before a mangled name only: a C kernel may be called so. */
static void split_names(const char *list, char *patterns)
{
    static const char separators[] = ", ", prefix[] = "cuda_", prefixed_name[] = "cuda__Z";
    char *end = patterns;

    while (*(list += strspn(list, separators))) {
        if (!strncmp(list, prefixed_name, strlen(prefixed_name)))
            list += strlen(prefix);
        size_t length = strcspn(list, separators);

        if (end != patterns)
            *end++ = '\n';
        end = mempcpy(end, list, length);
        list += length;
    }
    *end = '\0';
}

static int find_host_call(const char *name, struct probe *probe, struct error *error)
{
    int status = host_call_find(probe->kind, name, &probe->host_call, error);

    if (status && error)
        error_format(error, "section '%.120s': %s", probe->section, error->text);
    return status;
}

/* "launch/GLOB", or the bare name of another kind of call. */
static int parse_host(char *rest, struct probe *probe, struct error *error)
{
    char *slash = strchr(rest, '/');

    if (slash) {
        *slash = '\0';
        probe->patterns = slash + 1;
    }
    int status = find_host_call(rest, probe, error);
    bool is_launch = !strcmp(rest, "launch");

    if (!status && is_launch && !*probe->patterns)
        return error_set(error, EINVAL,
                         "section '%s' names no kernel; for all of them write host/launch/*",
                         probe->section);
    if (!status && !is_launch && slash)
        return error_set(error, EINVAL,
                         "section '%.200s': only launches have a kernel; write host/%s",
                         probe->section, rest);
    return status;
}

/* "BINARY:FUNCTION[+OFFSET]". The binary does not matter, as the call is met in the driver. */
static int parse_uprobe(char *rest, struct probe *probe, struct error *error)
{
    char *colon = strrchr(rest, ':'), *end = NULL;

    if (!colon || !colon[1])
        return error_set(error, EINVAL,
                         "section '%.200s' names no function; write, say, "
                         "uprobe/libcudart.so:cudaLaunchKernel, or attach it from a loader program",
                         probe->section);
    char *plus = strchr(colon, '+');

    if (plus && (strtoull(plus + 1, &end, 0) || *end))
        return error_set(
            error, ENOTSUP,
            "section '%.200s': a uprobe runs at a call or its return, not at an offset",
            probe->section);
    colon[strcspn(colon, "+@")] = '\0';
    return find_host_call(colon + 1, probe, error);
}

static int parse_form(struct arena *arena, const struct section_form *form, const char *rest,
                      struct probe *probe, struct error *error)
{
    char *patterns = arena_strdup(arena, rest);

    if (!patterns)
        return error_no_memory(error);
    probe->kind = form->kind;
    probe->patterns = "";
    probe->site_classes = probe_runs_at_sites(form->kind) ? SITE_MEMORY_CLASSES : 0;
    if (form->kind == PROBE_HOST)
        return parse_host(patterns, probe, error);
    if (probe_runs_on_host(form->kind))
        return parse_uprobe(patterns, probe, error);
    if (form->is_list)
        split_names(rest, patterns);
    if (!*patterns)
        return error_set(error, EINVAL, "section '%s' names no kernel; for all of them write %s/*",
                         probe->section, form->prefix);
    probe->patterns = patterns;
    return 0;
}

/* "CLASS/GLOB", where CLASS may end in ".before" or ".after". */
static int parse_insn(const char *rest, struct probe *probe, struct error *error)
{
    static const char *const endings[] = {"", ".before", ".after"};

    for (enum site_class site_class = SITE_ATOMIC; site_class < SITE_CLASSES; site_class++) {
        for (size_t i = 0; i < ARRAY_COUNT(endings); i++) {
            char name[32];

            snprintf(name, sizeof name, "%s%s", site_class_name(site_class), endings[i]);
            const char *glob = skip_prefix(rest, name);

            if (!glob)
                continue;
            if (!*glob)
                return error_set(
                    error, EINVAL,
                    "section '%s' names no kernel; for all of them write gpu/insn/%s/*",
                    probe->section, name);
            probe->kind = strcmp(endings[i], ".after") ? PROBE_BEFORE_SITE : PROBE_AFTER_SITE;
            probe->site_classes = 1 << site_class;
            probe->patterns = glob;
            return 0;
        }
    }
    return error_set(error, EINVAL,
                     "section '%.200s' names no class; write gpu/insn/CLASS/GLOB or "
                     "gpu/insn/CLASS.after/GLOB with barrier, mma, bulk, branch or atomic",
                     probe->section);
}

int section_parse(struct arena *arena, struct probe *probe, struct error *error)
{
    const char *insn = skip_prefix(probe->section, "gpu/insn");

    if (insn)
        return parse_insn(insn, probe, error);
    if (!strcmp(probe->section, "kprobe/__directly_run")) {
        probe->kind = PROBE_DIRECT;
        probe->patterns = "";
        return 0;
    }
    if (!strcmp(probe->section, "kprobe/__memcapture")) {
        probe->kind = PROBE_BEFORE_SITE;
        probe->patterns = "*";
        probe->site_classes = 1 << SITE_MEMORY | 1 << SITE_ATOMIC;
        probe->context_is_text = true;
        return 0;
    }
    for (size_t i = 0; i < ARRAY_COUNT(forms); i++) {
        const char *rest = skip_prefix(probe->section, forms[i].prefix);

        if (rest)
            return parse_form(arena, &forms[i], rest, probe, error);
    }
    return error_set(error, EINVAL,
                     "unknown section '%.200s'; use gpu/entry/GLOB, gpu/exit/GLOB, gpu/mem/GLOB, "
                     "gpu/insn/CLASS/GLOB, kprobe/NAME, kretprobe/NAME, host/launch/GLOB, "
                     "host/memcpy, host/alloc, host/sync or a uprobe",
                     probe->section);
}
