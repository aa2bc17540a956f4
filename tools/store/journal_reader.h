/* Walks the intact records of a journal, stepping over whatever lies between them. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "spool/layout.h"

struct journal_reader {
    int fd;
    off_t next, end;
    GByteArray *buffer;
    /* The current record */
    const struct record_head *head;
    const char *payload;
    off_t payload_offset;
};

/* The format version that the journal states; 0 if it states none. */
uint32_t journal_version(int fd);

/* Whether the process that writes the journal is known to be alive, or known not to be. */
enum journal_owner {
    OWNER_ALIVE,
    OWNER_NOT_SEEN, /* dead, if it ran where this host can see its lock */
    OWNER_UNKNOWN,
} journal_owner(int fd);

/* Reads no further than the journal's length now. */
void journal_reader_init(struct journal_reader *reader, int fd);
bool journal_reader_next(struct journal_reader *reader);
void journal_reader_destroy(struct journal_reader *reader);
