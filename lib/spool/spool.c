#include "spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "spool/definition.h"
#include "spool/deflate.h"

struct spool_header *spool;

static int blocks_fd = -1;

static struct {
    pthread_mutex_t lock;
    int fd;
    off_t end;
    bool has_failed;
} journal = {.lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1};

static bool create_journal(const char *path)
{
    static const struct signature signature = {JOURNAL_MAGIC, SPOOL_VERSION};
    journal.fd = file_open_aside(path, O_WRONLY);
    journal.end = sizeof signature;
    /* The kernel drops this lock when the process dies, which is how a writer tells. */
    struct flock whole = {.l_type = F_WRLCK};
    if (journal.fd >= 0)
        fcntl(journal.fd, F_SETLK, &whole);
    return journal.fd >= 0 && file_write_at(journal.fd, &signature, sizeof signature, 0);
}

static bool create_blocks(const char *path, uint32_t blocks)
{
    /* Allocated before use: a store into a hole on a full disk would raise SIGBUS. */
    blocks_fd = file_open_aside(path, O_RDWR | O_CREAT | O_EXCL);
    if (blocks_fd < 0 || !file_allocate(blocks_fd, 0, (off_t)slot_offset(blocks, 0)))
        return false;
    size_t bytes = slot_offset(blocks, MAX_THREADS);
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, blocks_fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    /* Reading ahead would only fill the page cache with zeros for blocks that are never used. */
    madvise(mapping, bytes, MADV_RANDOM);
    spool = mapping;
    spool->blocks = blocks;
    return true;
}

bool spool_create(const struct seat *seat, uint32_t blocks)
{
    char path[PATH_MAX];
    struct anchor origin = clock_sample();
    if (!create_journal(seat_file(seat, JOURNAL_SUFFIX, path)) ||
        !create_blocks(seat_file(seat, BLOCKS_SUFFIX, path), blocks)) {
        int cause = errno;
        close(blocks_fd);
        close(journal.fd);
        errno = cause;
        return false;
    }
    timebase_start(&spool->timebase, origin);
    spool->alive_tick = clock_ticks();
    spool->signature = (struct signature){BLOCKS_MAGIC, SPOOL_VERSION};
    return true;
}

struct block *spool_block(size_t index)
{
    return (struct block *)((char *)spool + block_offset(index));
}

struct slot *spool_add_slot(void)
{
    size_t offset = slot_offset(spool->blocks, spool->slots);
    if (spool->slots == MAX_THREADS ||
        !file_allocate(blocks_fd, (off_t)offset, sizeof(struct slot)))
        return NULL;
    spool->slots++;
    return (struct slot *)((char *)spool + offset);
}

int64_t spool_append(enum table_id table, struct record_head *head)
{
    size_t bytes = sizeof *head + head->bytes;
    _Atomic uint32_t *journaled = &spool->journaled[schema[table].spool_number];

    pthread_mutex_lock(&journal.lock);
    head->magic = RECORD_MAGIC;
    head->table = schema[table].spool_number;
    head->index = table == TABLE_PROCESS ? 0 : *journaled;
    head->paths = spool->journaled[schema[TABLE_PATHS].spool_number];
    head->checksum = checksum((char *)head + RECORD_CHECKED_FROM, bytes - RECORD_CHECKED_FROM);
    bool written = file_write_at(journal.fd, head, bytes, journal.end);
    if (written) {
        journal.end += (off_t)bytes;
        *journaled = head->index + 1;
    } else if (!journal.has_failed) {
        journal.has_failed = true;
        message("cannot write to the trace's spool: %m; what does not fit is dropped and counted");
    }
    pthread_mutex_unlock(&journal.lock);
    return written ? (int64_t)head->index : -1;
}

int64_t spool_define(enum table_id table, const void *row)
{
    size_t bytes = definition_encode(table, row, NULL);
    struct record_head *head = bytes <= MAX_RECORD_BYTES ? malloc(sizeof *head + bytes) : NULL;
    if (!head) {
        spool_count_loss(LOSS_RESOURCES);
        return -1;
    }
    head->bytes = (uint32_t)definition_encode(table, row, (char *)(head + 1));
    int64_t index = spool_append(table, head);
    free(head);
    if (index < 0)
        spool_count_loss(LOSS_STORAGE);
    return index;
}

void spool_count_losses(enum loss cause, uint64_t count)
{
    atomic_fetch_add_explicit(&spool->lost[cause], count, memory_order_relaxed);
}

void spool_sync(void)
{
    fdatasync(journal.fd);
    fdatasync(blocks_fd);
}

void spool_seal(void)
{
    spool->progress |= PROGRESS_EXITED;
    /* Closing any descriptor sends a file's dirty pages to an NFS server. A local disk, where that
     * is not needed, is spared the wait. */
    close(dup(blocks_fd));
    close(dup(journal.fd));
}
