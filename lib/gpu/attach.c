#include "gpu/attach.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "base/undisturbed.h"
#include "gpu/host.h"
#include "gpu/work.h"
#include "record/installed.h"
#include "record/recorder.h"
#include "spool/spool.h"

static void define(enum table_id table, const void *row)
{
    if (recorder_start(CHANNEL_CUDA))
        spool_define(table, row);
}

static void count_loss(enum loss cause, uint64_t count)
{
    if (count && recorder_start(CHANNEL_CUDA))
        spool_count_losses(cause, count);
}

static const struct gpu_host host = {
    work_call_begins, work_launches, work_call_ends, work_add_kernel,
    work_add_copy,    define,        count_loss,
};

static const char *load_module(void)
{
    char path[PATH_MAX];
    if (!installed_module(CUDA_MODULE_FILE, path))
        return "this kprof was built without CUDA";
    void *library = dlopen(path, RTLD_NOW);
    const struct gpu_module *module = library ? dlsym(library, CUDA_MODULE_SYMBOL) : NULL;
    if (!module)
        return dlerror();
    if (strcmp(module->version, KPROF_VERSION) != 0)
        return "the CUDA module is of another version of kprof";
    if (!work_init())
        return "out of memory";
    const char *obstacle = module->start(&host);
    if (!obstacle)
        recorder_on_flush(module->flush);
    return obstacle;
}

static void attach(void)
{
    UNDISTURBED();
    const char *obstacle = load_module();
    if (!obstacle)
        return;
    char cause[PATH_MAX];
    path_format(cause, "GPU work: %s", obstacle);
    if (recorder_start(CHANNEL_CUDA))
        recorder_note_gap(cause);
    if (recorder_speaks_for_job())
        message("the trace will lack %s", cause);
}

int gpu_attach(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (recorder_wants(CHANNEL_CUDA))
        pthread_once(&once, attach);
    return 1;
}

/* nvcc links the runtime in statically, so only the program's sections give it away. */
static bool program_has_kernels(void)
{
    ElfW(Ehdr) file;
    ElfW(Shdr) names;
    char text[4096];
    int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    bool is_read = pread(fd, &file, sizeof file, 0) == sizeof file &&
                   pread(fd, &names, sizeof names,
                         (off_t)(file.e_shoff + file.e_shstrndx * sizeof names)) == sizeof names;
    ssize_t bytes = is_read
                        ? pread(fd, text, names.sh_size < sizeof text ? names.sh_size : sizeof text,
                                (off_t)names.sh_offset)
                        : 0;
    close(fd);
    return bytes > 0 && memmem(text, (size_t)bytes, ".nv_fatbin", sizeof ".nv_fatbin");
}

static int is_named(struct dl_phdr_info *object, size_t size, void *part)
{
    (void)size;
    return strstr(object->dlpi_name, part) != NULL;
}

void gpu_note_absent_driver(void)
{
    UNDISTURBED();
    if (recorder_is_running() && recorder_wants(CHANNEL_CUDA) &&
        !dl_iterate_phdr(is_named, "libcuda.so") &&
        (dl_iterate_phdr(is_named, "libcudart") || program_has_kernels()))
        recorder_note_gap("GPU work: the program uses CUDA, but no NVIDIA driver was loaded");
}
