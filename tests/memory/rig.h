/* A replica on the stand-in driver, whose device memory the tests can touch as a probe would. */
#pragma once

#include <stdlib.h>

#include "base/util.h"
#include "maps/replica.h"
#include "standin/controls.h"
#include "support/status.h"

#define TEST(name) static void name(void **state __attribute__((unused)))
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

static struct {
    struct driver driver;
    struct map maps[MAX_MAPS];
    struct map_set set;
    struct replica *replica;
    uint8_t *host;
    struct error error;
} rig;

static inline int rig_open(void **state)
{
    (void)state;
    memset(&rig, 0, sizeof rig);
    rig.set.maps = rig.maps;
    return driver_open(&rig.driver, NULL) || driver_enter_device(&rig.driver, 0, NULL);
}

static inline void rig_clear(void)
{
    replica_abandon(rig.replica);
    rig.replica = NULL;
    rig.set.count = 0;
}

static inline int rig_close(void **state)
{
    (void)state;
    rig_clear();
    driver_leave_device(&rig.driver, 0);
    free(rig.host);
    return 0;
}

static inline struct map *rig_add(uint32_t type, uint32_t value_size, uint32_t entries)
{
    struct map *map = &rig.maps[rig.set.count++];

    *map = (struct map){"tested", type, sizeof(uint32_t), value_size, .max_entries = entries};
    return map;
}

static inline int rig_try(struct gdrcopy_policy gdrcopy)
{
    assert_ok(map_set_lay_out(&rig.set, &rig.error), &rig.error);
    if (rig.set.host_bytes && !rig.host)
        rig.host = aligned_alloc(MAP_PAGE_BYTES, rig.set.host_bytes);
    struct replica_options options = {&rig.driver, &rig.set, rig.host, 77, .gdrcopy = gdrcopy};

    return replica_create(&options, &rig.replica, &rig.error);
}

static inline void rig_start(void)
{
    assert_ok(rig_try((struct gdrcopy_policy){0}), &rig.error);
}

static inline uint8_t *rig_device(uint64_t offset)
{
    return (uint8_t *)(replica_address(rig.replica) + offset);
}

static inline uint8_t *rig_copy(const struct map *map, uint32_t copy)
{
    return rig_device(map->layout.copies_offset + (uint64_t)copy * map->layout.copy_stride);
}

/* The result for one key. */
static inline int rig_ask(const struct map *map, enum map_operation operation, uint32_t key,
                          void *value, uint64_t flags)
{
    int32_t result = 1;
    struct map_request request = {operation, 1, flags, &key, value, &result};

    assert_ok(replica_serve(rig.replica, map, &request, &rig.error), &rig.error);
    return result;
}

static inline uint64_t rig_get(const struct map *map, uint32_t key)
{
    uint64_t value = 0;

    assert_int_equal(rig_ask(map, REQUEST_LOOKUP, key, &value, 0), 0);
    return value;
}

static inline void rig_put(const struct map *map, uint32_t key, uint64_t value)
{
    assert_int_equal(rig_ask(map, REQUEST_UPDATE, key, &value, REQUEST_ANY), 0);
}
