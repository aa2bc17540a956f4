/* The recorder's side of its two files. There is one spool in a process. */
#pragma once

#include "spool/directory.h"
#include "spool/layout.h"

/* The mapped file. It stays mapped until the process ends: threads may still run at exit. */
extern INTERNAL struct spool_header *spool;

/* Creates the files at a seat that was claimed. */
bool spool_create(const struct seat *seat, uint32_t blocks);

struct block *spool_block(size_t index);

/* Adds a slot; NULL at the limit or on a full disk. One caller at a time. */
struct slot *spool_add_slot(void);

/* Appends the record that starts at `head` and has head->bytes after it. It takes its table's next
 * index, which is returned; -1 means failure, and the first one is reported. */
int64_t spool_append(enum table_id table, struct record_head *head);

/* The same for a row of a definition table. A TABLE_PROCESS row replaces the previous one. */
int64_t spool_define(enum table_id table, const void *row);

void spool_count_losses(enum loss cause, uint64_t count);

static inline void spool_count_loss(enum loss cause)
{
    spool_count_losses(cause, 1);
}

/* Waits until both files are on storage. */
void spool_sync(void);

/* Marks the process as exited, and lets other hosts see all that it wrote. */
void spool_seal(void);
