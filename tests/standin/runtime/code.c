/* What nvcc's generated code calls: registration and launches. An image becomes a library at its
 * first use. Registration runs before main, so only loading takes the lock. */
#include <pthread.h>
#include <stdlib.h>

#include "standin/runtime/runtime.h"

#pragma GCC visibility push(default)
void **__cudaRegisterFatBinary(void *image);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaUnregisterFatBinary(void **handle);
char __cudaInitModule(void **handle);
void __cudaRegisterFunction(void **handle, const char *stub, const char *name);
void __cudaRegisterVar(void **handle, const char *shadow, const char *name);
void __cudaRegisterManagedVar(void **handle, void **pointer, const char *name);
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream);
cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream);
cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub);
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream);
#pragma GCC visibility pop

enum { MAX_IMAGES = 8, MAX_SYMBOLS = 64 };

static struct image {
    void *data;
    CUlibrary library;
} images[MAX_IMAGES];

static struct symbol {
    struct image *image;
    const void *on_host;
    const char *name;
    bool is_managed;
} symbols[MAX_SYMBOLS];

static size_t image_count, symbol_count;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static __thread struct {
    dim3 grid, block;
    size_t shared_bytes;
    cudaStream_t stream;
} configuration;

void **__cudaRegisterFatBinary(void *image)
{
    if (image_count == MAX_IMAGES)
        abort();
    images[image_count].data = image;
    return (void **)&images[image_count++];
}

void __cudaRegisterFatBinaryEnd(void **handle __attribute__((unused)))
{
}

void __cudaUnregisterFatBinary(void **handle)
{
    ((struct image *)handle)->data = NULL;
}

static void add_symbol(void **handle, const void *on_host, const char *name, bool is_managed)
{
    if (symbol_count == MAX_SYMBOLS)
        abort();
    symbols[symbol_count++] = (struct symbol){(struct image *)handle, on_host, name, is_managed};
}

void __cudaRegisterFunction(void **handle, const char *stub, const char *name)
{
    add_symbol(handle, stub, name, false);
}

void __cudaRegisterVar(void **handle, const char *shadow, const char *name)
{
    add_symbol(handle, shadow, name, false);
}

void __cudaRegisterManagedVar(void **handle, void **pointer, const char *name)
{
    add_symbol(handle, pointer, name, true);
}

static cudaError_t load(struct image *image)
{
    TRY(DRIVER(cuLibraryLoadData, &image->library, image->data, NULL, NULL, 0,
               (CUlibraryOption[]){CU_LIBRARY_BINARY_IS_PRESERVED}, (void *[]){(void *)1}, 1));
    for (const struct symbol *symbol = symbols; symbol < symbols + symbol_count; symbol++)
        if (symbol->image == image && symbol->is_managed)
            TRY(DRIVER(cuLibraryGetManaged, (CUdeviceptr *)symbol->on_host, NULL, image->library,
                       symbol->name));
    return cudaSuccess;
}

static cudaError_t load_once(struct image *image)
{
    pthread_mutex_lock(&lock);
    cudaError_t error = image->library ? cudaSuccess : load(image);

    pthread_mutex_unlock(&lock);
    return error;
}

char __cudaInitModule(void **handle)
{
    return (char)!load_once((struct image *)handle);
}

static cudaError_t find_symbol(const void *on_host, const struct symbol **out)
{
    for (*out = symbols; *out < symbols + symbol_count; ++*out)
        if ((*out)->on_host == on_host)
            return load_once((*out)->image);
    return cudaErrorInvalidSymbol;
}

cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *stub)
{
    const struct symbol *symbol;

    TRY(find_symbol(stub, &symbol));
    return DRIVER(cuLibraryGetKernel, kernel, symbol->image->library, symbol->name);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *functionPtr, const void *symbolPtr)
{
    cudaKernel_t kernel;

    TRY(__cudaGetKernel(&kernel, symbolPtr));
    return DRIVER(cuKernelGetFunction, functionPtr, kernel);
}

cudaError_t cudaGetSymbolAddress(void **devPtr, const void *symbol)
{
    const struct symbol *found;

    TRY(find_symbol(symbol, &found));
    return DRIVER(cuLibraryGetGlobal, (CUdeviceptr *)devPtr, NULL, found->image->library,
                  found->name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes,
                                     cudaStream_t stream)
{
    configuration = (__typeof__(configuration)){grid, block, shared_bytes, stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes,
                                       cudaStream_t *stream)
{
    *grid = configuration.grid;
    *block = configuration.block;
    *shared_bytes = configuration.shared_bytes;
    *stream = configuration.stream;
    return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared_bytes, cudaStream_t stream)
{
    return DRIVER(cuLaunchKernel, (CUfunction)kernel, grid.x, grid.y, grid.z, block.x, block.y,
                  block.z, shared_bytes, stream, arguments, NULL);
}
