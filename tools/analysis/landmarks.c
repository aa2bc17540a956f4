#include "analysis/landmarks.h"

#include "analysis/profile.h"

struct landmarks *landmarks_new(const size_t batches[EVENT_TABLE_COUNT], const GPtrArray *nodes)
{
    struct landmarks *landmarks = g_new(struct landmarks, 1);
    *landmarks = (struct landmarks){
        .init_end_ns = INT64_MIN, .finalize_start_ns = INT64_MAX, .mpi_thread = NO_THREAD};
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        landmarks->batch_starts[table] = g_array_new(false, false, sizeof(int64_t));
        for (size_t i = batches[table]; i > 0; i--)
            g_array_append_vals(landmarks->batch_starts[table], &(int64_t){INT64_MAX}, 1);
    }
    for (uint32_t path = 1; path < nodes->len; path++) {
        const struct entry *entry = ((const struct node *)nodes->pdata[path])->entry;
        if (entry_is_mpi_setup(entry) && g_str_has_prefix(entry->name, "MPI_Init"))
            landmarks->init_path = path;
        if (entry_is_mpi_setup(entry) && g_str_has_prefix(entry->name, "MPI_Finalize"))
            landmarks->finalize_path = path;
    }
    return landmarks;
}

void landmarks_free(struct landmarks *landmarks)
{
    for (int table = 0; landmarks && table < EVENT_TABLE_COUNT; table++)
        g_array_unref(landmarks->batch_starts[table]);
    g_free(landmarks);
}

static int64_t note_calls(struct landmarks *landmarks, const struct mpi_row *rows, size_t count)
{
    const uint32_t init_path = landmarks->init_path;
    const uint32_t finalize_path = landmarks->finalize_path;
    const int thread = rows->event.thread;
    int others = 0;
    int64_t first_ns = INT64_MAX;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        const struct event *event = &rows[i].event;
        if (likely(event->start_ns >= first_ns) && likely(event->thread == thread) &&
            likely(event->path != init_path) && likely(event->path != finalize_path))
            continue;
        first_ns = MIN(first_ns, event->start_ns);
        others |= event->thread ^ thread;
        if (event->path == init_path)
            landmarks->init_end_ns = event->start_ns + event->duration_ns;
        if (event->path == finalize_path)
            landmarks->finalize_start_ns = event->start_ns;
    }
    int known = landmarks->mpi_thread;
    if (known == NO_THREAD &&
        atomic_compare_exchange_strong(&landmarks->mpi_thread, &known, thread))
        known = thread;
    if (known != SEVERAL_THREADS && (others || known != thread))
        landmarks->mpi_thread = SEVERAL_THREADS;
    return first_ns;
}

static int64_t earliest(enum table_id table, const char *rows, size_t count)
{
    const size_t row_bytes = schema[table].row_bytes;
    int64_t first_ns = INT64_MAX;
    for (const char *row = rows; row < rows + count * row_bytes; row += row_bytes) {
        const struct event *event = (const struct event *)row;
        first_ns = MIN(first_ns, event->start_ns);
        if (table == TABLE_KERNELS || table == TABLE_COPIES)
            first_ns = MIN(first_ns, launch_ns(event, queued_ns(table, event)));
    }
    return first_ns;
}

void landmarks_note(struct landmarks *landmarks, enum table_id table, size_t batch,
                    const char *rows, size_t count)
{
    int64_t first_ns = table == TABLE_MPI
                           ? note_calls(landmarks, (const struct mpi_row *)rows, count)
                           : earliest(table, rows, count);
    int64_t *start_ns = &g_array_index(landmarks->batch_starts[table], int64_t, batch);
    *start_ns = MIN(*start_ns, first_ns);
}
