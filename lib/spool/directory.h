/* The spool's directories, through which ranks and writers cooperate without any message.
 *
 *   run.h5.spool/lock                  held by the writer
 *   run.h5.spool/<id>.<generation>/    one run
 *       started                        when, in ns since 1970; with the name, the run's identity
 *       flush                          see record/writer.c
 *       claims/<name>                  see run_claim
 *       live/<rank>                    there until the rank exits
 *       <rank>.journal, <rank>.blocks  see layout.h */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define SPOOL_SUFFIX ".spool"
#define JOURNAL_SUFFIX ".journal"
#define BLOCKS_SUFFIX ".blocks"

/* A rank's place in a run. */
struct seat {
    char run_dir[PATH_MAX];
    int rank;
};

char *seat_file(const struct seat *seat, const char *suffix, char path[PATH_MAX]);

/* Takes `rank` in the oldest run called `id` where it is free, or else in a new one. Leaves an
 * empty journal there and marks the rank as live. */
bool seat_claim(struct seat *seat, const char *output, uint64_t id, int rank);

/* Takes the seat's files along to another seat, which seat_claim gave. */
bool seat_move(const struct seat *from, const struct seat *to);

/* Gives up a seat whose files hold nothing. */
void seat_abandon(const struct seat *seat);

/* Marks the rank as ended. Returns true for the one rank that leaves last. */
bool seat_leave(const struct seat *seat);

/* When the run began. The first to ask sets it. */
int64_t run_started_ns(const char *run_dir);

/* True for the first to ask with that name. */
bool run_claim(const char *run_dir, const char *name);
