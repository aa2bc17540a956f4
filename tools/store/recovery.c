#include "store/recovery.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "common/progress.h"
#include "spool/definition.h"
#include "spool/directory.h"
#include "store/journal_reader.h"
#include "store/snapshot.h"

enum {
    /* More than the recorder's budget for names allows. It keeps damage from claiming
     * all memory. */
    MAX_MISSING_ROWS = 1 << 19
};

/* Decades, on any counter. A tick further than this from the start is damage. */
#define MAX_AGE_TICKS (INT64_C(1) << 60)

struct loading {
    struct recovery *recovery;
    struct snapshot snapshot;
    size_t intact[TABLE_COUNT]; /* records */
    size_t expected[TABLE_COUNT];
};

static void add_loss(struct recovery *recovery, uint64_t count, const char *cause)
{
    definitions_put(&recovery->definitions, TABLE_LOSSES,
                    DEFINITION_COUNT(&recovery->definitions, LOSSES),
                    &(struct loss_row){(int64_t)count, cause});
}

static bool take_chunk(struct loading *loading, enum table_id table,
                       const struct journal_reader *reader)
{
    size_t lease_bytes = chunk_blocks(table) * sizeof(uint64_t);
    if (reader->head->bytes <= lease_bytes)
        return false;
    for (size_t at = 0; at < lease_bytes; at += sizeof(uint64_t))
        g_hash_table_remove(loading->snapshot.blocks, reader->payload + at);
    struct stored_chunk chunk = {reader->payload_offset + (off_t)lease_bytes,
                                 reader->head->bytes - lease_bytes};
    g_array_append_val(loading->recovery->chunks[table], chunk);
    return true;
}

static bool take_definition(struct definitions *definitions, enum table_id table,
                            const struct journal_reader *reader)
{
    g_autofree void *row = g_malloc0(schema[table].row_bytes);
    if (reader->head->index > definitions->tables[table]->len + MAX_MISSING_ROWS ||
        (table == TABLE_PROCESS && reader->head->index > 0) ||
        !definition_decode(table, reader->payload, reader->head->bytes, row))
        return false;
    /* Where rows are referred to by number, a lost one leaves a blank. Elsewhere it leaves nothing.
     */
    bool is_numbered = table == TABLE_PROCESS || table == TABLE_PATHS || table == TABLE_MODULES ||
                       table == TABLE_COMMS;
    definitions_put(definitions, table,
                    is_numbered ? reader->head->index : definitions->tables[table]->len, row);
    return true;
}

static void read_journal(struct loading *loading, struct journal_reader *reader)
{
    for (int table = 0; table < TABLE_COUNT; table++)
        loading->expected[table] = loading->snapshot.header.journaled[schema[table].spool_number];
    while (journal_reader_next(reader)) {
        enum table_id table = table_numbered(reader->head->table);
        if (table == TABLE_COUNT)
            continue;
        loading->expected[table] = MAX(loading->expected[table], (size_t)reader->head->index + 1);
        loading->expected[TABLE_PATHS] = MAX(loading->expected[TABLE_PATHS], reader->head->paths);
        loading->intact[table] +=
            table < EVENT_TABLE_COUNT
                ? take_chunk(loading, table, reader)
                : take_definition(&loading->recovery->definitions, table, reader);
    }
}

/* Events keep their times even where the record with their name is gone. */
static void stand_in_for_lost_paths(struct loading *loading)
{
    struct definitions *definitions = &loading->recovery->definitions;
    size_t count = CLAMP(loading->expected[TABLE_PATHS], 1, MAX_MISSING_ROWS);
    if (DEFINITION_COUNT(definitions, PATHS) < count)
        definitions_put(definitions, TABLE_PATHS, count - 1, &(struct path_row){0});
    for (size_t i = 1; i < DEFINITION_COUNT(definitions, PATHS); i++) {
        struct path_row *path = DEFINITION(definitions, PATHS, path_row, i);
        if (!*path->kind)
            *path = (struct path_row){.kind = "unknown", .name = "(lost)"};
    }
}

static int by_order(const void *left, const void *right)
{
    const struct block_copy *a = left;
    const struct block_copy *b = right;
    return a->order != b->order ? (a->order < b->order ? -1 : 1) : (a->lease < b->lease ? -1 : 1);
}

static struct event *event_at(const GArray *rows, enum table_id table, size_t index)
{
    return (struct event *)(rows->data + index * schema[table].row_bytes);
}

static bool tick_is_sound(const struct timebase *timebase, int64_t tick)
{
    return tick > 0 && tick - timebase->anchors[0].tick < MAX_AGE_TICKS;
}

/* Appends the sound ones of `count` rows to the tail, and returns how many were not. */
static size_t add_to_tail(struct loading *loading, enum table_id table, const char *rows,
                          size_t count)
{
    struct recovery *recovery = loading->recovery;
    struct spool_header *header = &loading->snapshot.header;
    int64_t alive_tick = header->alive_tick;
    size_t unsound = 0;
    for (size_t i = 0; i < count; i++) {
        const struct event *event = (const struct event *)(rows + i * schema[table].row_bytes);
        int64_t last_tick = MAX(event->start_ns, event->duration_ns);
        if (event->path > 0 && event->path < DEFINITION_COUNT(&recovery->definitions, PATHS) &&
            tick_is_sound(&header->timebase, event->start_ns) &&
            tick_is_sound(&header->timebase, last_tick)) {
            g_array_append_vals(recovery->tail[table], event, 1);
            alive_tick = MAX(alive_tick, table_is_in_ticks(table) ? last_tick : 0);
        } else {
            unsound++;
        }
    }
    header->alive_tick = alive_tick;
    return unsound;
}

static void build_tail(struct loading *loading, GArray *open[EVENT_TABLE_COUNT])
{
    struct recovery *recovery = loading->recovery;
    size_t unsound = 0;
    g_autoptr(GList) blocks =
        g_list_sort(g_hash_table_get_values(loading->snapshot.blocks), by_order);
    for (const GList *item = blocks; item; item = item->next) {
        const struct block_copy *block = item->data;
        unsound += add_to_tail(loading, block->table, block->data, block->rows);
    }
    if (unsound)
        add_loss(recovery, unsound, CAUSE_DAMAGED " events in the spool");

    size_t ended[EVENT_TABLE_COUNT];
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        ended[table] = recovery->tail[table]->len;
        add_to_tail(loading, table, open[table]->data, open[table]->len);
    }
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        for (size_t i = ended[table]; i < recovery->tail[table]->len; i++)
            event_at(recovery->tail[table], table, i)->duration_ns =
                loading->snapshot.header.alive_tick;
}

#define LOSS_TEXT(name, text) text,

static void count_losses(struct loading *loading)
{
    static const char *const causes[] = {LOSS_CAUSES(LOSS_TEXT)};
    struct recovery *recovery = loading->recovery;
    const struct snapshot *snapshot = &loading->snapshot;
    for (size_t cause = 0; cause < LOSS_COUNT; cause++)
        if (snapshot->header.lost[cause])
            add_loss(recovery, snapshot->header.lost[cause], causes[cause]);

    uint64_t events = 0;
    uint64_t others = 0;
    for (int table = 0; table < TABLE_COUNT; table++) {
        size_t missing =
            loading->expected[table] - MIN(loading->expected[table], loading->intact[table]);
        if (table < EVENT_TABLE_COUNT)
            events += missing * chunk_rows(table);
        else
            others += missing;
    }
    if (events)
        add_loss(recovery, events, CAUSE_DAMAGED_PARTS " parts of the journal");
    if (others)
        add_loss(recovery, others, "names and other definitions in damaged parts of the journal");
    if (snapshot->damaged_blocks)
        add_loss(recovery, snapshot->damaged_blocks,
                 CAUSE_DAMAGED " blocks of events in the spool");
    if (!snapshot->is_usable)
        add_loss(recovery, 0,
                 "the newest events: the spool's " BLOCKS_SUFFIX " file is missing or damaged");
}

/* Locks may be private to a host, so only there does a missing one prove anything. */
static bool ran_here(const struct process_row *process)
{
    char boot_id[64];
    file_read_line("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    return !strcmp(process->boot_id, boot_id) || !strcmp(process->host, g_get_host_name());
}

static void complete_process(struct loading *loading, enum journal_owner owner)
{
    struct recovery *recovery = loading->recovery;
    const struct spool_header *header = &loading->snapshot.header;
    struct process_row *process = DEFINITION(&recovery->definitions, PROCESS, process_row, 0);
    process->cpu_ns = header->cpu_ns;
    process->peak_bytes = header->peak_bytes;
    process->end_ns = process->start_ns;
    if (loading->snapshot.is_usable && tick_is_sound(&header->timebase, header->alive_tick))
        process->end_ns = timebase_ns(&header->timebase, &(struct timeline){0}, header->alive_tick);

    bool has_exited = header->progress & PROGRESS_EXITED;
    recovery->started_mpi = header->progress & PROGRESS_MPI_STARTED;
    recovery->is_over = has_exited || (owner == OWNER_NOT_SEEN && ran_here(process));
    if (has_exited)
        process->state = recovery->started_mpi && !(header->progress & PROGRESS_MPI_FINISHED)
                             ? "exited without MPI_Finalize"
                             : STATE_EXITED;
    else
        process->state = recovery->is_over      ? "killed"
                         : owner == OWNER_ALIVE ? "running"
                                                : "running or killed";
}

/* Without its row a rank that has events would vanish, so it gets a bare one. */
static bool has_process(struct loading *loading, int rank)
{
    struct definitions *definitions = &loading->recovery->definitions;
    if (DEFINITION_COUNT(definitions, PROCESS) == 0 && loading->expected[TABLE_PATHS] > 0)
        definitions_put(definitions, TABLE_PROCESS, 0,
                        &(struct process_row){
                            .rank = rank,
                            .ranks = rank + 1,
                            .start_ns = loading->snapshot.header.timebase.anchors[0].ns,
                        });
    return DEFINITION_COUNT(definitions, PROCESS) > 0;
}

/* The order of the steps is what makes a live rank safe to read. Whether it lives comes first, so
 * that "no" means the rest is final. Rows move from slots to blocks to the journal; taking the
 * blocks, the journal's length and then the slots misses no row that had ended, and leases remove
 * doubles. */
static void load(struct recovery *recovery, const struct seat *seat)
{
    char path[PATH_MAX];
    struct loading loading = {.recovery = recovery};
    struct journal_reader reader;
    GArray *open[EVENT_TABLE_COUNT];
    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        open[table] = g_array_new(false, false, (unsigned)schema[table].row_bytes);

    enum journal_owner owner = journal_owner(recovery->journal_fd);
    snapshot_take(&loading.snapshot, seat_file(seat, BLOCKS_SUFFIX, path));
    journal_reader_init(&reader, recovery->journal_fd);
    snapshot_take_open_events(&loading.snapshot, open);
    read_journal(&loading, &reader);

    if (has_process(&loading, seat->rank)) {
        stand_in_for_lost_paths(&loading);
        build_tail(&loading, open);
        count_losses(&loading);
        complete_process(&loading, owner);
        memcpy(&recovery->timebase, &loading.snapshot.header.timebase, sizeof recovery->timebase);
    } else {
        recovery->is_over = owner == OWNER_NOT_SEEN;
    }

    for (int table = 0; table < EVENT_TABLE_COUNT; table++)
        g_array_unref(open[table]);
    journal_reader_destroy(&reader);
    snapshot_destroy(&loading.snapshot);
}

bool recovery_load(struct recovery *recovery, const char *run_dir, int rank)
{
    memset(recovery, 0, sizeof *recovery);
    definitions_init(&recovery->definitions);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        recovery->chunks[table] = g_array_new(false, false, sizeof(struct stored_chunk));
        recovery->tail[table] = g_array_new(false, false, (unsigned)schema[table].row_bytes);
    }

    char path[PATH_MAX];
    struct seat seat = {.rank = rank};
    path_format(seat.run_dir, "%s", run_dir);
    recovery->journal_fd = open(seat_file(&seat, JOURNAL_SUFFIX, path), O_RDONLY | O_CLOEXEC);
    if (recovery->journal_fd < 0)
        return FAIL("cannot read %s: %m", path);
    uint32_t version = journal_version(recovery->journal_fd);
    if (version > SPOOL_VERSION)
        return FAIL("%s has spool format %u, and this kprof reads up to %d; use a newer kprof",
                    path, version, SPOOL_VERSION);
    load(recovery, &seat);
    return true;
}

void recovery_destroy(struct recovery *recovery)
{
    if (recovery->journal_fd >= 0)
        close(recovery->journal_fd);
    for (int table = 0; table < EVENT_TABLE_COUNT; table++) {
        g_array_unref(recovery->chunks[table]);
        g_array_unref(recovery->tail[table]);
    }
    definitions_destroy(&recovery->definitions);
}
