#include "shim/pmu.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "shim/next.h"

#define DEVICES "/sys/bus/event_source/devices/"

/* The made-up types are far past any that Linux hands out. The first two rows go by event_kind. */
static const struct stand_in {
    const char *path, *text;
} stand_ins[] = {
    {DEVICES "kprobe/type", "1000001\n"},
    {DEVICES "uprobe/type", "1000002\n"},
    {DEVICES "kprobe/format/retprobe", "config:0\n"},
    {DEVICES "uprobe/format/retprobe", "config:0\n"},
};

FILE *pmu_stand_in_file(const char *path)
{
    for (const struct stand_in *file = stand_ins; file < stand_ins + ARRAY_COUNT(stand_ins); file++)
        if (!strcmp(path, file->path))
            return fmemopen((void *)file->text, strlen(file->text), "r");
    return NULL;
}

uint32_t pmu_linux_type(enum event_kind kind)
{
    FILE *file = next_fopen(stand_ins[kind].path, "re");
    char text[16];
    uint32_t type = file && fgets(text, sizeof text, file) ? strtoul(text, NULL, 10) : 0;

    if (file)
        fclose(file);
    return type;
}

enum event_kind pmu_classify(const struct perf_event_attr *attr)
{
    if (!attr)
        return EVENT_LINUX;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        return EVENT_OUTPUT;
    for (enum event_kind kind = 0; attr->type >= PERF_TYPE_MAX && kind <= EVENT_UPROBE; kind++)
        if (attr->type == strtoul(stand_ins[kind].text, NULL, 10) ||
            attr->type == pmu_linux_type(kind))
            return kind;
    return EVENT_LINUX;
}

bool pmu_is_return_probe(const struct perf_event_attr *attr)
{
    return attr->config & 1; /* in every Linux that has these events */
}
