/* What has finished when a copy or a memset returns. */
#include "race_calls/stage.h"

static uint8_t pageable[BYTES];

void download_completes(bool sound)
{
    CUdeviceptr beside = new_memory();

    produce(NULL);
    CHECK(sound ? cuMemcpyDtoH_v2(pageable, data, BYTES) : cuMemcpyDtoD_v2(beside, data, BYTES));
    consume(other);
}

void pinned_upload_completes(bool sound)
{
    const void *source = sound ? pinned : pageable;

    CHECK(cuMemcpyHtoD_v2(data, source, BYTES));   /* RACE */
    CHECK(cuMemsetD8Async(data, 0, BYTES, other)); /* RACE */
}

/* The source is free at once, though the destination is not. */
void pageable_upload_is_staged(bool sound)
{
    CUdeviceptr source = sound ? spare : data;

    CHECK(cuMemcpyHtoD_v2(data, pageable, BYTES));               /* RACE */
    CHECK(cuMemcpyDtoHAsync_v2(pageable, source, BYTES, other)); /* RACE */
}

void pageable_upload_waits(bool sound)
{
    CUdeviceptr beside = new_memory();

    produce(sound ? NULL : one);
    CHECK(cuMemcpyHtoD_v2(beside, pageable, BYTES));
    consume(other);
}

void async_pageable_may_complete(bool sound)
{
    produce(one);
    CHECK(cuMemcpyDtoHAsync_v2(pageable, data, BYTES, one));
    if (sound)
        CHECK(cuStreamSynchronize(one));
    consume(other);
}

void pinned_memset_completes(bool sound)
{
    CUdeviceptr target = sound ? (uintptr_t)pinned : new_memory();

    produce(NULL);
    CHECK(cuMemsetD8_v2(target, 0, BYTES));
    consume(other);
}

static void produce_in_legacy(void)
{
    produce(NULL);
}

void blocking_copy_misses_later_work(bool sound)
{
    interpose("cuStreamSynchronize", produce_in_legacy);
    CHECK(cuMemcpyDtoH_v2(pinned, spare, BYTES));
    if (sound)
        CHECK(cuMemcpyDtoH_v2(pinned, spare, BYTES));
    consume(other);
}

/* The second copy reads `data`, in the given order. */
#define COPY_BATCH(order)                                                                          \
    cuMemcpyBatchAsync_v2(                                                                         \
        (CUdeviceptr[]){spare, spare + 8}, (CUdeviceptr[]){spare + 16, data}, (size_t[]){8, 8}, 2, \
        (CUmemcpyAttributes[]){{.srcAccessOrder = IN_STREAM}, {.srcAccessOrder = (order)}},        \
        (size_t[]){0, 1}, 2, one)

#define IN_STREAM CU_MEMCPY_SRC_ACCESS_ORDER_STREAM
#define IN_CALL CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL
#define ANY_TIME CU_MEMCPY_SRC_ACCESS_ORDER_ANY

void source_read_in_call(bool sound)
{
    CHECK(COPY_BATCH(sound ? IN_CALL : ANY_TIME)); /* RACE */
    CHECK(cuMemsetD8Async(data, 0, BYTES, other)); /* RACE */
}

void source_read_out_of_order(bool sound)
{
    CHECK(COPY_BATCH(ANY_TIME));
    CHECK(cuMemsetD8Async(data, 0, BYTES, one));     /* RACE */
    CHECK(COPY_BATCH(sound ? IN_STREAM : ANY_TIME)); /* RACE */
}

static CUarray new_array(void)
{
    CUDA_ARRAY_DESCRIPTOR shape = {BYTES, 0, CU_AD_FORMAT_UNSIGNED_INT8, 1};
    CUarray array;

    CHECK(cuArrayCreate_v2(&array, &shape));
    return array;
}

/* In these the sound run differs by a byte. */
void array_upload(bool sound)
{
    CUarray array = new_array();

    CHECK(cuMemcpyHtoAAsync_v2(array, 3, pinned, 8, one));
    CHECK(cuMemcpyDtoA_v2(array, 3, data, 8));             /* RACE */
    CHECK(cuMemsetD8Async(data + 7 + sound, 0, 1, other)); /* RACE */
    CHECK(cuMemsetD8Async((uintptr_t)pinned, 0, 8, one));
}

void array_download(bool sound)
{
    CUarray array = new_array();
    CUdeviceptr target = (uintptr_t)pinned + 7 + sound;

    CHECK(cuMemcpyAtoD_v2(data, array, 3, 8));
    CHECK(cuMemcpyAtoHAsync_v2(pinned, array, 3, 8, one)); /* RACE */
    CHECK(cuMemsetD8Async(target, 0, 1, other));           /* RACE */
}
