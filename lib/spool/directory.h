/* The spool's directories, through which ranks and writers cooperate without any message.
 *
 *   run.h5.spool/lock                  held by the writer
 *   run.h5.spool/<id>.<generation>/    one run
 *       started                        when, in ns since 1970; with the name, the run's identity
 *       flush                          see record/writer.c
 *       claims/<name>                  see run_claim
 *       live/<rank>                    there until the rank exits; holds its proc_token
 *       <rank>.replaced                the process has gone on as another program
 *       <rank>.journal, and so on      see layout.h */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define SPOOL_SUFFIX ".spool"
#define JOURNAL_SUFFIX ".journal"
#define BLOCKS_SUFFIX ".blocks"
#define EVENTS_SUFFIX ".events"
#define REPLACED_SUFFIX ".replaced"

/* A rank's place in a run. */
struct seat {
    char run_dir[PATH_MAX];
    int rank;
    int64_t started_ns; /* the run's */
};

char *seat_file(const struct seat *seat, const char *suffix, char path[PATH_MAX]);

enum seat_choice {
    SEAT_OLDEST,
    SEAT_NEWEST,
};

/* Takes `rank` in a run called `id` where it is free, or else in a new one. Leaves an empty journal
 * there and marks the rank as live. */
bool seat_claim(struct seat *seat, const char *output, uint64_t id, int rank,
                enum seat_choice choice);

/* Whether a later run of that id has begun, in which the seat's rank is free. */
bool seat_is_overtaken(const struct seat *seat, const char *output, uint64_t id);

/* Finds the seat that this process held before an exec, and marks it so. It is still to be left. */
bool seat_find_replaced(struct seat *seat, const char *output, uint64_t id, int rank);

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
