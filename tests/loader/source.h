/* Probes written inside tests. */
#pragma once

#include "support/test.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "loader/clang.h"
#include "loader/loader.h"

#define PROBE_H "#include <warpbee/probe.h>\n"
#define EMPTY_PROBE "SEC(\"gpu/entry/*\") int probe(void) { return 0; }\n"

static inline int source_try_compile(const char *text, struct bytes *object, bool quiet)
{
    struct bytes diagnostics = {0};
    int fd = memfd_create("source", 0);
    char path[32];

    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int status = dprintf(fd, "%s", text) < 0
                     ? -EIO
                     : clang_compile(path, SOURCE_DIR "/include", object, &diagnostics, NULL);

    if (diagnostics.size && !quiet) {
        print_error("%s", (char *)diagnostics.data);
        status = -EINVAL;
    }
    free(diagnostics.data);
    close(fd);
    return status;
}

static inline bool clang_is_usable(void)
{
    struct bytes object = {0};
    int status = source_try_compile("int x;", &object, true);

    free(object.data);
    if (status)
        print_message("skipped: no clang with the BPF target\n");
    return !status;
}

/* Warnings fail the test too. */
static inline struct bytes source_compile(const char *text)
{
    struct bytes object = {0};

    if (source_try_compile(text, &object, false) || !object.data) {
        fail_msg("a test's probe does not compile cleanly");
        abort(); /* not reached; tells analysers so */
    }
    return object;
}

static inline int source_try_add(struct probe_set *set, const char *name, const char *text,
                                 struct error *error)
{
    struct bytes object = source_compile(text);
    int status = probe_set_add_object(set, name, &object, error);

    free(object.data);
    return status;
}

static inline void source_add(struct probe_set *set, const char *name, const char *text)
{
    struct error error;

    if (source_try_add(set, name, text, &error))
        fail_msg("%s", error.text);
}

static inline const struct map *find_map(const struct probe_set *set, const char *name)
{
    for (uint32_t i = 0; i < set->maps.count; i++)
        if (!strcmp(set->maps.maps[i].name, name))
            return &set->maps.maps[i];
    fail_msg("no map %s", name);
    abort();
}

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in: %s", part, text);
}
