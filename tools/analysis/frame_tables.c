/* The tables of frames and of captures. */
#include "analysis/counter_frames.h"
#include "analysis/report.h"
#include "analysis/stream.h"
#include "common/progress.h"

/* A frame or a capture, across the ranks that have it. */
struct stretch {
    int64_t number;
    int64_t start_ns;
    uint64_t ranks, total_ns, min_ns, max_ns;
    int max_rank;
    uint64_t mpi_ns, gpu_ns;
};

static struct stretch *stretch_numbered(GHashTable *stretches, int64_t number)
{
    struct stretch *stretch = g_hash_table_lookup(stretches, &number);
    if (!stretch) {
        stretch =
            g_memdup2(&(struct stretch){.number = number, .start_ns = INT64_MAX}, sizeof *stretch);
        g_hash_table_insert(stretches, &stretch->number, stretch);
    }
    return stretch;
}

/* Ranks come in rising order, so a tie goes to the lowest. */
static void add_rank_time(struct stretch *stretch, int rank, int64_t start_ns, uint64_t ns)
{
    stretch->start_ns = MIN(stretch->start_ns, start_ns);
    stretch->min_ns = stretch->ranks ? MIN(stretch->min_ns, ns) : ns;
    if (!stretch->ranks || ns > stretch->max_ns) {
        stretch->max_ns = ns;
        stretch->max_rank = rank;
    }
    stretch->total_ns += ns;
    stretch->ranks++;
}

static GHashTable *stretches_new(void)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
}

#define STRETCH_CELLS(s)                                                                     \
    INTEGER((s)->number), INTEGER((s)->ranks), INTEGER((s)->start_ns), INTEGER((s)->min_ns), \
        cell_average((s)->total_ns, (s)->ranks), INTEGER((s)->max_ns), INTEGER((s)->max_rank)

/* clang-format off */
#define STRETCH_COLUMNS(name) \
    {name, name, CELL_ID, PANEL_1}, \
    {"ranks", "ranks", CELL_COUNT, PANEL_1}, \
    {"start_ns", "at", CELL_TIME, PANEL_1}, \
    {"min_ns", "min", CELL_TIME, PANEL_1}, \
    {"avg_ns", "avg", CELL_TIME, PANEL_1}, \
    {"max_ns", "max", CELL_TIME, PANEL_1}, \
    {"max_rank", "slowest rank", CELL_ID, PANEL_1}
/* clang-format on */

/* A frame in which recording was switched has a row for each part. */
static bool add_lengths(GHashTable *frames, struct trace *trace, const struct rank_profile *rank)
{
    struct stream stream;
    stream_open(&stream, trace, rank, TABLE_FRAMES, BY_START);
    for (const struct frame_row *row; (row = (const struct frame_row *)stream_peek(&stream));) {
        const struct frame_row first = *row;
        uint64_t ns = 0;
        bool is_shown = false;
        for (; row && row->frame == first.frame;
             stream_next(&stream), row = (const struct frame_row *)stream_peek(&stream)) {
            is_shown |= stream_shows(&stream, &row->event);
            ns += (uint64_t)row->event.duration_ns;
        }
        if (is_shown)
            add_rank_time(stretch_numbered(frames, first.frame), rank->process.rank,
                          first.event.start_ns, ns);
    }
    stream_close(&stream);
    return !stream.has_failed;
}

/* An MPI call belongs to the frame that it starts in, and a kernel to the one that launched it. */
static bool add_work(GHashTable *frames, struct report *report, const struct rank_profile *rank,
                     enum table_id table)
{
    struct stream work;
    struct stream own_frames;
    bool is_mpi = table != TABLE_KERNELS;
    stream_open(&work, report->trace, rank, table, is_mpi ? BY_START : BY_LAUNCH);
    stream_open(&own_frames, report->trace, rank, TABLE_FRAMES, BY_START);
    int64_t latest_ns = INT64_MIN;
    for (const struct event *event; (event = stream_next(&work));) {
        int64_t ns = is_mpi ? event->start_ns
                            : launch_ns(event, ((const struct kernel_row *)event)->queue_ns);
        const struct frame_row *row = frame_at(&own_frames, ns);
        struct stretch *frame = row ? g_hash_table_lookup(frames, &row->frame) : NULL;
        if (!row && ns < latest_ns)
            profile_add_loss(report->profile, rank->process.rank,
                             "events too far out of order to count in the frames table", 1);
        latest_ns = MAX(latest_ns, ns);
        if (frame && table == TABLE_POLLS)
            frame->mpi_ns += ((const struct poll_row *)event)->total_ns;
        else if (frame && is_mpi)
            frame->mpi_ns += (uint64_t)event->duration_ns;
        else if (frame && stream_node(&work, event)->entry->use == GPU_COMPUTE)
            frame->gpu_ns += (uint64_t)event->duration_ns;
    }
    stream_close(&work);
    stream_close(&own_frames);
    return !work.has_failed && !own_frames.has_failed;
}

static void fill_frames(struct table *table, struct report *report)
{
    const struct profile *profile = report->profile;
    g_autoptr(GHashTable) frames = stretches_new();
    for (size_t i = 0; i < profile->ranks->len && !table->has_failed; i++) {
        progress_show("reading frames", (double)i / profile->ranks->len);
        const struct rank_profile *rank = profile_rank(profile, i);
        table->has_failed =
            rank->has_events[TABLE_FRAMES] && !(add_lengths(frames, report->trace, rank) &&
                                                add_work(frames, report, rank, TABLE_MPI) &&
                                                add_work(frames, report, rank, TABLE_POLLS) &&
                                                add_work(frames, report, rank, TABLE_KERNELS));
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, frames);
    for (void *value; g_hash_table_iter_next(&iterator, NULL, &value);) {
        const struct stretch *frame = value;
        bool has_counters = is_counter_frame(profile, frame->number);
        table_add(table, NULL, STRETCH_CELLS(frame), cell_average(frame->mpi_ns, frame->ranks),
                  has_counters ? NO_VALUE : cell_average(frame->gpu_ns, frame->ranks),
                  has_counters ? TEXT("counters") : NO_VALUE);
    }
}

const struct report_table frames_table = {
    {
        .name = "frames",
        .title = "Frames",
        .sort_by = "frame",
        .is_on_request = true,
        .captions = {"Across ranks. MPI time and GPU compute time are the ranks' averages."},
        .columns =
            (const struct column[]){
                STRETCH_COLUMNS("frame"),
                {"mpi_ns", "MPI", CELL_TIME, PANEL_1},
                {"gpu_ns", "GPU", CELL_TIME, PANEL_1},
                {"slowed_by", "slowed by", CELL_TEXT, PANEL_1},
                {0},
            },
    },
    fill_frames,
};

static void fill_captures(struct table *table, struct report *report)
{
    g_autoptr(GHashTable) captures = stretches_new();
    for (size_t i = 0; i < report->profile->ranks->len; i++) {
        const struct rank_profile *rank = profile_rank(report->profile, i);
        size_t count = KEPT_COUNT(rank, SWITCHES);
        for (size_t k = 0; k < count; k++) {
            const struct switch_row *on = KEPT(rank, SWITCHES, switch_row, k);
            int64_t end_ns = k + 1 < count ? on[1].time_ns : MAX(on->time_ns, rank->process.end_ns);
            if (on->capture)
                add_rank_time(stretch_numbered(captures, on->capture), rank->process.rank,
                              on->time_ns - rank->origin_ns, (uint64_t)(end_ns - on->time_ns));
        }
    }
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, captures);
    for (void *capture; g_hash_table_iter_next(&iterator, NULL, &capture);)
        table_add(table, NULL, STRETCH_CELLS((const struct stretch *)capture));
}

const struct report_table captures_table = {
    {
        .name = "captures",
        .title = "Captures",
        .sort_by = "capture",
        .captions = {"The stretches in which recording was on. `--capture N` selects one."},
        .columns = (const struct column[]){STRETCH_COLUMNS("capture"), {0}},
    },
    fill_captures,
};
