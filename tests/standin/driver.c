/* Start-up, shut-down and devices. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "driver/clock.h"
#include "standin/standin.h"

enum { PAUSE_NS = 2000000 };

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static __thread unsigned lock_depth;
static __thread const char *current_call = "a control";
static unsigned archs[MAX_GPUS];
static int gpu_count;
static bool is_eager;
static _Atomic pid_t started_in, stopped_by;

void misuse(const char *rule)
{
    fprintf(stderr, "stand-in driver: %s: %s\n", current_call, rule);
    abort();
}

static const char *delayed_function;
static void (*_Atomic delay)(void);

void standin_before_call(const char *function, void (*callback)(void))
{
    delayed_function = function;
    delay = callback;
}

void driver_lock(void)
{
    pthread_mutex_lock(&lock);
    lock_depth++;
}

void driver_unlock(void)
{
    lock_depth--;
    pthread_mutex_unlock(&lock);
}

void call_pause(void)
{
    uint64_t end = clock_now_ns() + PAUSE_NS;
    struct timespec deadline = {end / NS_PER_SECOND, end % NS_PER_SECOND};

    for (unsigned i = 1; i < lock_depth; i++)
        pthread_mutex_unlock(&lock);
    pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &deadline);
    for (unsigned i = 1; i < lock_depth; i++)
        pthread_mutex_lock(&lock);
}

void call_wake(void)
{
    pthread_cond_broadcast(&changed);
}

CUresult call_begin(const char *name)
{
    void (*callback)(void) = delay;

    if (callback && !strcmp(name, delayed_function)) {
        delay = NULL;
        callback();
    }
    current_call = name;
    if (!started_in)
        return CUDA_ERROR_NOT_INITIALIZED;
    require(started_in == getpid(), "the driver is used after fork");
    require(!is_driver_thread(), "a host function calls the driver");
    driver_lock();
    if (!stopped_by)
        return CUDA_SUCCESS;
    require(stopped_by == gettid(), "another thread uses the driver as it shuts down");
    driver_unlock();
    return CUDA_ERROR_DEINITIALIZED;
}

void call_end(const CUresult *entered)
{
    if (*entered)
        return;
    if (lock_depth == 1)
        work_hurry();
    driver_unlock();
}

bool driver_is_eager(void)
{
    return is_eager;
}

bool fault_is(const char *name)
{
    const char *fault = getenv("STANDIN_FAULT");

    return fault && !strcmp(fault, name);
}

void journal(const char *event, const char *detail)
{
    const char *path = getenv("STANDIN_JOURNAL");
    FILE *file = path ? fopen(path, "ae") : NULL;

    if (file) {
        fprintf(file, "%s %s\n", event, detail);
        fclose(file);
    }
}

unsigned device_arch(CUdevice device)
{
    require(device >= 0 && device < gpu_count, "no such device");
    return archs[device];
}

static void shut_down(void)
{
    stopped_by = gettid();
}

CUresult cuInit(unsigned Flags)
{
    char *list = getenv("STANDIN_GPUS");

    if (Flags || started_in)
        return Flags || started_in != getpid() ? CUDA_ERROR_NOT_INITIALIZED : CUDA_SUCCESS;
    for (list = list ? list : "90"; *list && gpu_count < MAX_GPUS; list += *list == ',')
        archs[gpu_count++] = strtoul(list, &list, 10);
    if (!gpu_count)
        return CUDA_ERROR_NO_DEVICE;
    is_eager = getenv("STANDIN_EAGER");
    atexit(shut_down);
    started_in = getpid();
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *driverVersion)
{
    *driverVersion = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **pStr)
{
#define ERROR_NAME(name) error == (name) ? #name:
    *pStr = ERROR_NAME(CUDA_SUCCESS) ERROR_NAME(CUDA_ERROR_INVALID_IMAGE)
        ERROR_NAME(CUDA_ERROR_OUT_OF_MEMORY) ERROR_NAME(CUDA_ERROR_ILLEGAL_ADDRESS)
            ERROR_NAME(CUDA_ERROR_INVALID_PTX) NULL;
    return *pStr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    *count = gpu_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER();
    *device = ordinal;
    return ordinal < gpu_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    ENTER();
    snprintf(name, len, "Stand-in sm_%u", device_arch(dev));
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    ENTER();
    *uuid = (CUuuid){{(char)device_arch(dev), (char)dev}};
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    ENTER();
    if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        *pi = (int)device_arch(dev) / 10;
    else if (attrib == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        *pi = (int)device_arch(dev) % 10;
    else if (attrib == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        *pi = SM_COUNT;
    else if (attrib == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)
        *pi = !fault_is("no-dmabuf");
    else if (attrib == CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING ||
             attrib == CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY ||
             attrib == CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY ||
             attrib == CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS ||
             attrib == CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM ||
             attrib == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
        *pi = 1;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    ENTER();
    *bytes = (size_t)device_arch(dev) << 30;
    return CUDA_SUCCESS;
}

static int first_asking_for_newest(const char *symbol)
{
    static const char *const changed_in_13[] = {"cuCtxSynchronize", "cuCtxGetDevice",
                                                "cuMemcpyBatchAsync", "cuMemcpy3DBatchAsync"};

    for (size_t i = 0; i < ARRAY_COUNT(changed_in_13); i++)
        if (!strcmp(symbol, changed_in_13[i]))
            return 13000;
    return 12000;
}

/* The newest version of a name, or the first for older callers. It goes past any hook
 * of dlsym, as the driver's own table does. */
CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus)
{
    static const char *const versions[] = {"_v4", "_v3", "_v2", ""};
    static const char *const streams[] = {"_ptsz", "_ptds", ""};
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    void *(*lookup)(void *, const char *) = dlvsym(RTLD_DEFAULT, "dlsym", "GLIBC_2.34");
    void *self = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    char name[128];

    *pfn = NULL;
    for (size_t i = cudaVersion < first_asking_for_newest(symbol) ? 3 : 0; i < 4; i++) {
        for (size_t j = per_thread ? 0 : 2; !*pfn && j < 3; j++) {
            snprintf(name, sizeof name, "%s%s%s", symbol, versions[i], streams[j]);
            *pfn = lookup(self, name);
        }
    }
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags)
{
    return cuGetProcAddress_v2(symbol, pfn, cudaVersion, flags, NULL);
}
