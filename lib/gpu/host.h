/* Between the recorder and the CUDA module, which is loaded only when the program starts CUDA. The
 * module speaks CUPTI, and hands over plain rows. */
#pragma once

#include <stdbool.h>

#include "spool/layout.h"

#define CUDA_MODULE_FILE "cuda.so"

struct gpu_host {
    /* On the application's thread, around a CUDA call. `name` lasts for ever. A call that gives the
     * GPU work is followed by `launches`, once for each number that its records may carry. */
    void (*call_begins)(const char *name);
    void (*launches)(uint32_t correlation);
    void (*call_ends)(void);

    /* On any thread. The host fills in path, thread and queue_ns. A copy's name lasts for ever. */
    void (*add_kernel)(const char *symbol, struct kernel_row *row);
    void (*add_copy)(bool is_memset, const char *name, struct copy_row *row);

    void (*define)(enum table_id table, const void *row);
    void (*count_loss)(enum loss cause, uint64_t count);
};

struct gpu_module {
    const char *version;
    /* Returns NULL, or why GPU work cannot be traced. */
    const char *(*start)(const struct gpu_host *host);
    /* Hands over the work that has finished. */
    void (*flush)(void);
};
#define CUDA_MODULE_SYMBOL "kprof_cuda_module"
