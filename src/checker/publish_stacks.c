#include "checker/publish_stacks.h"

#include <inttypes.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>

#include "agent/agent.h"
#include "base/vec.h"
#include "checker/places.h"
#include "checker/script_lines.h"

_Static_assert(PLACE_FRAMES + PLACE_SCRIPT_FRAMES <= RACE_STACK_FRAMES, "a place fits a record");

#define DELETED_SUFFIX " (deleted)"

/* Code from a file. Another may have had its addresses before. */
struct mapping {
    uint64_t start, end, offset, inode;
    uint32_t first_place; /* the earlier ones were made before it was loaded */
    uint32_t file;        /* its number in the shared list, once a stack needs it */
    uint64_t last_survey; /* that saw it */
    struct shared_race_file *record;
};

static VEC(struct mapping) mappings; /* the oldest first */
static uint64_t surveys, surveyed_changes;
static uint32_t located_places;
static uint32_t stack_numbers[MAX_PLACES];

static struct shared_race_file *describe_file(const char *path)
{
    size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);
    struct shared_race_file *record = calloc(1, sizeof *record + length + 1);
    struct stat status;

    if (!record)
        return NULL;
    memcpy(record->path, path, length);
    if (!stat(path, &status)) {
        record->size = status.st_size;
        record->modified_s = status.st_mtim.tv_sec;
        record->modified_ns = status.st_mtim.tv_nsec;
    } else if (length > suffix && !strcmp(path + length - suffix, DELETED_SUFFIX)) {
        record->path[length - suffix] = '\0';
    }
    return record;
}

static void note_mapping(struct mapping found, const char *path)
{
    vec_for_each (known, &mappings) {
        if (known->last_survey + 1 == surveys && known->start == found.start &&
            known->end == found.end && known->offset == found.offset &&
            known->inode == found.inode) {
            known->last_survey = surveys;
            return;
        }
    }
    found.first_place = located_places;
    found.last_survey = surveys;
    found.record = describe_file(path);
    if (found.record && !vec_push(&mappings, found))
        free(found.record);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE PATH */
static void read_line(char *line)
{
    struct mapping found = {0};
    char permissions[5];
    int path = 0;

    line[strcspn(line, "\n")] = '\0';
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &found.start,
               &found.end, permissions, &found.offset, &found.inode, &path) == 5 &&
        strchr(permissions, 'x') && line[path] == '/')
        note_mapping(found, line + path);
}

/* Unlike the dynamic linker's list, this has whole paths, whatever the current folder was. */
static bool survey_mappings(void)
{
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    char *line = NULL;
    size_t room = 0;

    if (!maps) {
        agent_log("race: cannot read the process's mappings, so stacks may lack names");
        return false;
    }
    surveys++;
    while (getline(&line, &room, maps) > 0)
        read_line(line);
    free(line);
    fclose(maps);
    return true;
}

static int count_loads_and_unloads(struct dl_phdr_info *info, size_t size, void *changes)
{
    (void)size;
    *(uint64_t *)changes = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

void publish_stacks_catch_up(void)
{
    uint32_t places = places_count();
    uint64_t changes = 0;

    if (places_overflowed())
        agent.trace.shared->overflowed[SHARED_RACE_STACKS] = true;
    if (places == located_places)
        return;
    dl_iterate_phdr(count_loads_and_unloads, &changes);
    if (changes != surveyed_changes && !survey_mappings())
        return;
    surveyed_changes = changes;
    located_places = places;
}

static struct shared_race_frame locate(uint32_t place, uint64_t address)
{
    for (size_t i = mappings.count; i--;) {
        struct mapping *mapping = &mappings.items[i];

        if (place < mapping->first_place || address < mapping->start || address >= mapping->end)
            continue;
        if (!mapping->file) {
            int index =
                shared_list_add(agent.trace.shared, SHARED_RACE_FILES, mapping->record,
                                sizeof *mapping->record + strlen(mapping->record->path) + 1);

            if (index < 0)
                break;
            mapping->file = index + 1;
        }
        return (struct shared_race_frame){mapping->file,
                                          address - mapping->start + mapping->offset};
    }
    return (struct shared_race_frame){.offset = address};
}

static int publish_line(uint32_t number)
{
    const struct shared_race_line *line = script_line_get(number);
    size_t file_size = strlen(line->text) + 1;

    return shared_list_add(agent.trace.shared, SHARED_RACE_LINES, line,
                           sizeof *line + file_size + strlen(line->text + file_size) + 1);
}

uint32_t publish_stack(uint32_t place)
{
    struct shared_race_frame frames[RACE_STACK_FRAMES];
    size_t count = 0;

    if (place == PLACE_UNKNOWN || place >= MAX_PLACES)
        return 0;
    if (stack_numbers[place])
        return stack_numbers[place];
    const struct place *known = place_get(place);

    for (uint32_t i = 0; i < known->depth; i++)
        frames[count++] = locate(place, known->addresses[i]);
    for (uint32_t i = 0; i < known->script_depth; i++) {
        int line = publish_line(known->script_lines[i]);

        if (line >= 0)
            frames[count++] = (struct shared_race_frame){RACE_SCRIPT, line + 1};
    }
    int index = count ? shared_list_add(agent.trace.shared, SHARED_RACE_STACKS, frames,
                                        count * sizeof *frames)
                      : -1;

    stack_numbers[place] = index < 0 ? 0 : index + 1;
    return stack_numbers[place];
}
