#include "store/snapshot.h"

#include <string.h>
#include <sys/mman.h>

#include "base/files.h"

enum table_id table_numbered(uint32_t number)
{
    int table = 0;
    while (table < TABLE_COUNT && schema[table].spool_number != number)
        table++;
    return table;
}

/* Field by field, since the owner may be changing them. */
static void copy_header(struct spool_header *copy, const struct spool_header *header)
{
    copy->signature = header->signature;
    copy->progress = header->progress;
    copy->leases = header->leases;
    copy->blocks = header->blocks;
    copy->blocks_touched = header->blocks_touched;
    copy->alive_tick = header->alive_tick;
    copy->cpu_ns = header->cpu_ns;
    copy->peak_bytes = header->peak_bytes;
    for (size_t i = 0; i < MAX_LOSS_CAUSES; i++)
        copy->lost[i] = header->lost[i];
    for (size_t i = 0; i < MAX_TABLE_NUMBER; i++)
        copy->journaled[i] = header->journaled[i];
    copy->timebase.count = header->timebase.count;
    memcpy(copy->timebase.anchors, header->timebase.anchors, sizeof copy->timebase.anchors);
}

static void copy_block(struct snapshot *snapshot, const struct block *block)
{
    uint64_t lease = block->lease;
    /* A block leased since the header was read could follow rows that this copy has missed. */
    if (lease == 0 || (lease > snapshot->header.leases &&
                       lease <= ((const struct spool_header *)snapshot->mapping)->leases))
        return;
    enum table_id table = table_numbered(block->table);
    size_t used_bytes = block->used_bytes;
    bool is_sound = lease <= snapshot->header.leases && table < EVENT_TABLE_COUNT &&
                    used_bytes <= BLOCK_DATA_BYTES && used_bytes % schema[table].row_bytes == 0;
    struct block_copy *copy = NULL;
    if (is_sound) {
        copy = g_malloc(sizeof *copy + used_bytes);
        *copy =
            (struct block_copy){lease, block->order, table, used_bytes / schema[table].row_bytes};
        memcpy(copy->data, block->rows, used_bytes);
    }
    /* A block that was reused meanwhile had first gone into the journal, which is read next. */
    atomic_thread_fence(memory_order_acquire);
    if (block->lease != lease)
        g_free(copy);
    else if (copy)
        g_hash_table_replace(snapshot->blocks, &copy->lease, copy);
    else
        snapshot->damaged_blocks++;
}

void snapshot_take(struct snapshot *snapshot, const char *path)
{
    memset(snapshot, 0, sizeof *snapshot);
    snapshot->blocks = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    snapshot->mapping = file_map(path, &snapshot->mapped_bytes);
    if (snapshot->mapped_bytes < HEADER_BYTES)
        return;
    madvise((void *)snapshot->mapping, snapshot->mapped_bytes, MADV_RANDOM);
    struct spool_header *header = &snapshot->header;
    copy_header(header, (const struct spool_header *)snapshot->mapping);
    static const struct signature expected = {BLOCKS_MAGIC, SPOOL_VERSION};
    snapshot->is_usable = !memcmp(&header->signature, &expected, sizeof expected) &&
                          timebase_valid(&header->timebase);
    if (!snapshot->is_usable) {
        memset(header, 0, sizeof *header);
        return;
    }
    size_t touched = MIN(header->blocks_touched, header->blocks);
    size_t present = MIN(touched, (snapshot->mapped_bytes - HEADER_BYTES) / sizeof(struct block));
    snapshot->damaged_blocks = touched - present;
    for (size_t i = 0; i < present; i++)
        copy_block(snapshot, (const struct block *)(snapshot->mapping + block_offset(i)));
}

static void take_slot(const struct slot *slot, GArray *rows[EVENT_TABLE_COUNT])
{
    struct mpi_row call = slot->call;
    /* Between calls the row is being rebuilt, so it counts only if it held still. */
    if (slot->in_call && !memcmp(&call, &slot->call, sizeof call) && call.event.start_ns) {
        call.event.flags |= FLAG_UNFINISHED;
        g_array_append_val(rows[TABLE_MPI], call);
    }
    for (uint32_t depth = MIN(slot->depth, MAX_DEPTH); depth-- > 0;) {
        const struct frame *frame = &slot->frames[depth];
        struct event range = {frame->start_tick, 0, frame->path, (uint16_t)slot->thread,
                              FLAG_UNFINISHED};
        g_array_append_val(rows[TABLE_RANGES], range);
    }
}

void snapshot_take_open_events(struct snapshot *snapshot, GArray *rows[EVENT_TABLE_COUNT])
{
    if (!snapshot->is_usable)
        return;
    size_t blocks = snapshot->header.blocks;
    size_t slots = ((const struct spool_header *)snapshot->mapping)->slots;
    for (size_t i = 0; i < slots && slot_offset(blocks, i + 1) <= snapshot->mapped_bytes; i++)
        take_slot((const struct slot *)(snapshot->mapping + slot_offset(blocks, i)), rows);
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (snapshot->mapping)
        munmap((void *)snapshot->mapping, snapshot->mapped_bytes);
    g_hash_table_unref(snapshot->blocks);
}
