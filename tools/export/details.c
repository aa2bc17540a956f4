#include "export/details.h"

static void add(struct details *details, enum detail_key key, int64_t value)
{
    details->list[details->count].key = key;
    details->list[details->count++].value = value;
}

static void add_unless(struct details *details, enum detail_key key, int64_t value, int64_t usual)
{
    if (value != usual)
        add(details, key, value);
}

static void add_peer(struct details *details, enum detail_key key, const struct job *job,
                     const struct rank_profile *rank, const struct mpi_row *row)
{
    const struct membership *membership =
        membership_of(job->communicators, job_rank_index(job, rank), row->comm);
    if (membership)
        add_unless(details, key, world_rank(membership, row->peer), PEER_NONE);
}

static void describe_call(struct details *details, const struct job *job,
                          const struct rank_profile *rank, const struct item *item)
{
    const struct mpi_row *rows = (const struct mpi_row *)item->rows;
    uint64_t bytes = 0;
    for (size_t i = 0; i < item->row_count; i++)
        bytes += (uint64_t)rows[i].bytes;
    add_unless(details, DETAIL_BYTES, (int64_t)bytes, 0);
    if (item->row_count > 1 && rows->request) {
        add(details, DETAIL_REQUESTS, (int64_t)item->row_count);
        return;
    }
    unsigned flags = rows->event.flags;
    enum detail_key key = flags & FLAG_SEND         ? DETAIL_TO
                          : flags & FLAG_RECEIVE    ? DETAIL_FROM
                          : flags & FLAG_COLLECTIVE ? DETAIL_ROOT
                                                    : DETAIL_PEER;
    add_peer(details, key, job, rank, rows);
    /* MPI_Sendrecv's other half */
    if (item->row_count > 1 && key == DETAIL_TO)
        add_peer(details, DETAIL_FROM, job, rank, &rows[1]);
    if (rows->tag >= 0)
        add(details, DETAIL_TAG, rows->tag);
}

static void describe_kernel(struct details *details, const struct kernel_row *row)
{
    if (row->event.flags & FLAG_UNTIMED)
        return;
    add(details, DETAIL_GRID_X, row->grid_x);
    add_unless(details, DETAIL_GRID_Y, row->grid_y, 1);
    add_unless(details, DETAIL_GRID_Z, row->grid_z, 1);
    add(details, DETAIL_BLOCK_X, row->block_x);
    add_unless(details, DETAIL_BLOCK_Y, row->block_y, 1);
    add_unless(details, DETAIL_BLOCK_Z, row->block_z, 1);
    add(details, DETAIL_REGISTERS, row->registers);
    add_unless(details, DETAIL_SHARED_BYTES, row->shared_bytes, 0);
    add_unless(details, DETAIL_GRAPH, row->graph, 0);
}

void details_find(struct details *details, const struct job *job, const struct rank_profile *rank,
                  const struct item *item)
{
    const void *row = item->rows;
    details->count = 0;
    if (item->table == TABLE_MPI) {
        describe_call(details, job, rank, item);
    } else if (item->is_polling) {
        add(details, DETAIL_CALLS, (int64_t)((const struct poll_row *)row)->calls);
        add(details, DETAIL_TOTAL_NS, (int64_t)((const struct poll_row *)row)->total_ns);
    } else if (item->table == TABLE_KERNELS) {
        describe_kernel(details, row);
    } else if (item->table == TABLE_COPIES) {
        add(details, DETAIL_BYTES, ((const struct copy_row *)row)->bytes);
    } else if (item->table == TABLE_FRAMES) {
        add(details, DETAIL_FRAME, ((const struct frame_row *)row)->frame);
    } else if (item->nccl) {
        add(details, DETAIL_BYTES, item->nccl->bytes);
        add_unless(details, DETAIL_PEER, item->nccl->peer, PEER_NONE);
    }
    add_unless(details, DETAIL_FAILED, !!(item->rows->flags & FLAG_FAILED), false);
    add_unless(details, DETAIL_UNFINISHED, !!(item->rows->flags & FLAG_UNFINISHED), false);
    add_unless(details, DETAIL_CUT, !item->has_own_start || !item->has_own_end, false);
}
