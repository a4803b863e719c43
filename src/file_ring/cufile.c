#include "file_ring/cufile.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "base/util.h"
#include "driver/clock.h"
#include "file_ring/cufile_api.h"

enum { WARM_UP_SAMPLES = 4, TRIAL_SAMPLES = 20, LARGE_BYTES = 256 << 10 };

static struct cufile_api api;
static struct error obstacle;

static void find(void *library, const char *symbol, void *field)
{
    void *function = dlsym(library, symbol);

    memcpy(field, (const void *)&function, sizeof function);
    if (!function)
        error_format(&obstacle, CUFILE_LIBRARY " lacks %s", symbol);
}

/* It is never closed: the application may use it too. */
static void load(void)
{
    void *library = dlopen(CUFILE_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    struct cufile_properties facts = {0};

    if (!library) {
        error_format(&obstacle, "%s", dlerror());
        return;
    }
    find(library, "cuFileDriverOpen", (void *)&api.open);
    find(library, "cuFileDriverGetProperties", (void *)&api.get_properties);
    find(library, "cuFileHandleRegister", (void *)&api.register_file);
    find(library, "cuFileHandleDeregister", (void *)&api.deregister_file);
    find(library, "cuFileRead", (void *)&api.read);
    find(library, "cuFileWrite", (void *)&api.write);
    if (obstacle.text[0])
        return;
    int code = api.open().error;
    if (code || (code = api.get_properties(&facts).error))
        error_format(&obstacle, "cuFile does not start: error %d", code);
    else if (!(facts.module_major && facts.native_storage) &&
             !(facts.native_storage >> CUFILE_PEER_TO_PEER_BIT & 1))
        error_format(&obstacle, "cuFile has only its compatibility mode here");
}

/* cuFile is slow to start and leaves a log file, so it is not started on an off chance. */
void cufile_choice_init(struct cufile_choice *choice, enum wbee_cufile_use use)
{
    *choice = (struct cufile_choice){.lock = PTHREAD_MUTEX_INITIALIZER, .use = use};
    if (use == WBEE_CUFILE_IF_FASTER && access(CUFILE_MODULE_FOLDER, F_OK)) {
        choice->use = WBEE_CUFILE_NEVER;
        error_format(&choice->note, "no cuFile: the nvidia-fs module is not loaded");
    }
}

static bool is_eligible(const struct cufile_choice *choice, const struct piece *piece)
{
    return choice->use != WBEE_CUFILE_NEVER && piece->is_direct && !piece->status &&
           piece->request->buffer->type == WBEE_MEMORY_DEVICE &&
           !piece->request->file->is_unfit_for_cufile;
}

/* The rest need the choice's lock. */

static bool register_file(struct cufile_choice *choice, struct ring_file *file)
{
    struct cufile_description description = {.type = CUFILE_DESCRIPTOR,
                                             .handle.descriptor = file->direct};
    void *handle = NULL;

    if (file->cufile_handle)
        return true;
    if (obstacle.text[0]) {
        choice->note = obstacle;
    } else {
        int code = api.register_file(&handle, &description).error;

        if (code)
            error_format(&choice->note, "cuFile refuses the file: error %d", code);
        else
            file->cufile_handle = handle;
    }
    file->is_unfit_for_cufile = !file->cufile_handle;
    return file->cufile_handle;
}

static struct cufile_trial *find_trial(struct cufile_choice *choice, const struct piece *piece)
{
    struct cufile_trial kind = {.file_system = piece->request->file->file_system,
                                .writes = piece->request->writes,
                                .is_large = piece->size >= LARGE_BYTES};

    for (unsigned i = 0; i < min_u64(choice->trial_count, CUFILE_TRIALS); i++) {
        struct cufile_trial *trial = &choice->trials[i];

        if (trial->file_system == kind.file_system && trial->writes == kind.writes &&
            trial->is_large == kind.is_large)
            return trial;
    }
    struct cufile_trial *oldest = &choice->trials[choice->trial_count++ % CUFILE_TRIALS];
    *oldest = kind;
    return oldest;
}

static double rate(const struct cufile_score *score)
{
    return (double)score->bytes / (double)max_u64(score->ns, 1);
}

static bool is_preferred(struct cufile_choice *choice, const struct piece *piece)
{
    if (choice->use == WBEE_CUFILE_IF_POSSIBLE)
        return true;
    struct cufile_trial *trial = find_trial(choice, piece);

    if (trial->native.samples < TRIAL_SAMPLES || trial->staged.samples < TRIAL_SAMPLES)
        return trial->turns++ % 2;
    if (rate(&trial->native) > rate(&trial->staged))
        return true;
    error_format(&choice->note, "cuFile was slower: %.2f against %.2f GB/s a thread",
                 rate(&trial->native), rate(&trial->staged));
    return false;
}

static void add_sample(struct cufile_score *score, uint64_t bytes, uint64_t ns)
{
    if (score->samples == TRIAL_SAMPLES || ++score->samples <= WARM_UP_SAMPLES)
        return;
    score->bytes += bytes;
    score->ns += ns;
}

void cufile_try(struct cufile_choice *choice, struct piece *piece)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct ring_file *file = piece->request->file;
    uint8_t *base = piece->request->buffer->address;

    if (!is_eligible(choice, piece))
        return;
    pthread_once(&once, load);
    pthread_mutex_lock(&choice->lock);
    bool is_chosen = register_file(choice, file) && is_preferred(choice, piece);
    pthread_mutex_unlock(&choice->lock);
    if (!is_chosen)
        return;

    uint64_t start = clock_now_ns();
    off_t from = piece_file_offset(piece), at = piece_place(piece) - base;
    ssize_t result = piece->request->writes
                         ? api.write(file->cufile_handle, base, piece->size, from, at)
                         : api.read(file->cufile_handle, base, piece->size, from, at);
    uint64_t ns = clock_now_ns() - start;

    pthread_mutex_lock(&choice->lock);
    if (result == (ssize_t)piece->size) {
        piece->moved = piece->size;
        piece->paths = WBEE_FILE_PATH_CUFILE | WBEE_FILE_PATH_DIRECT;
        add_sample(&find_trial(choice, piece)->native, piece->size, ns);
    } else if (result < 0) {
        file->is_unfit_for_cufile = true;
        error_format(&choice->note, "cuFile failed: error %zd", result == -1 ? errno : -result);
    }
    pthread_mutex_unlock(&choice->lock);
}

void cufile_time_staged(struct cufile_choice *choice, const struct piece *piece, uint64_t ns)
{
    if (!is_eligible(choice, piece))
        return;
    pthread_mutex_lock(&choice->lock);
    add_sample(&find_trial(choice, piece)->staged, piece->size, ns);
    pthread_mutex_unlock(&choice->lock);
}

void cufile_forget(struct ring_file *file)
{
    if (file->cufile_handle)
        api.deregister_file(file->cufile_handle);
}
