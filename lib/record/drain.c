#include "record/drain.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/background.h"
#include "record/blocks.h"
#include "record/process.h"
#include "spool/chunk.h"
#include "spool/deflate.h"
#include "spool/spool.h"

enum {
    MAX_CHUNK_BLOCKS = 256
};

static struct {
    pthread_t thread;
    struct chunk chunk;
    struct record_head *record;
} drain;

static bool journal_chunk(enum table_id table, struct block *const *blocks)
{
    uint64_t *leases = (uint64_t *)(drain.record + 1);
    size_t count = chunk_blocks(table);
    process_extend_timebase();
    chunk_begin(&drain.chunk, table, chunk_rows(table), &spool->timebase);
    for (size_t i = 0; i < count; i++) {
        leases[i] = blocks[i]->lease;
        chunk_add(&drain.chunk, blocks[i]->rows, block_rows(table));
    }
    size_t packed = chunk_pack(&drain.chunk, leases + count);
    drain.record->bytes = (uint32_t)(count * sizeof *leases + packed);
    return packed && spool_append(table, drain.record) >= 0;
}

static void *run(void *unused)
{
    /* Pulses come quickly at first, while the timebase is young and each one sharpens it. */
    int64_t period_ns = 10 * NS_PER_MS;
    int64_t next_pulse_ns = 0;
    for (;;) {
        int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (now_ns >= next_pulse_ns) {
            process_pulse();
            next_pulse_ns = now_ns + period_ns;
            period_ns = MIN(2 * period_ns, NS_PER_S);
        }
        enum table_id table;
        struct block *blocks[MAX_CHUNK_BLOCKS];
        enum blocks_news news = blocks_await_chunk(next_pulse_ns, &table, blocks);
        if (news == BLOCKS_CLOSED)
            return unused;
        if (news != BLOCKS_CHUNK)
            continue;
        if (journal_chunk(table, blocks))
            blocks_release(table);
        else
            blocks_report_failure();
    }
}

bool drain_start(void)
{
    drain.record = malloc(sizeof *drain.record + MAX_CHUNK_BLOCKS * sizeof(uint64_t) +
                          deflate_bound(chunk_max_bytes()));
    if (!drain.record || !chunk_init(&drain.chunk))
        return false;
    return background_start(&drain.thread, "kprof", run, NULL);
}

void drain_stop(void)
{
    blocks_close();
    if (!pthread_equal(drain.thread, pthread_self()))
        pthread_join(drain.thread, NULL);
}
