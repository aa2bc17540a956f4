/* The recorder's life in a process: settings, start at the first event, flush, exit. */
#pragma once

#include <kprof.h>

#include "base/compiler.h"
#include "base/settings.h"

/* kprof_channels holds what is being recorded. It starts with every bit set, so that the first call
 * of any kind leaves the fast path and has the settings read. */
ALWAYS_INLINE bool recorder_may_want(enum channel channels)
{
    return __atomic_load_n(&kprof_channels, __ATOMIC_RELAXED) & channels;
}

/* The sure answer: reads the settings, the first time. */
bool recorder_wants(enum channel channels);

/* For constructors: what the environment asks for now. The program may still change that. */
unsigned recorder_peek_channels(void);

const struct settings *recorder_settings(void);
const char *recorder_startup_dir(void);

/* This process's rank; -1 if neither a launcher nor MPI has given it one. */
int recorder_rank(void);

/* Takes a logger's name off the words that are reported at exit for having matched nothing. */
void recorder_claim_word(const char *name);

/* True for one process of the run: the first to ask with that name. */
bool recorder_claim(const char *name);

/* Sends the trace to another file. Reports a failure. */
bool recorder_set_output(const char *file);

/* Has `hook` called before each flush, for a source that holds events of its own. */
void recorder_on_flush(void (*hook)(void));

/* Starts recording if the settings ask for any of `channels`. Returns whether it runs. */
bool recorder_start(enum channel channels);

/* Whether recording has begun, and not been ended by exit or left behind by fork. */
bool recorder_is_running(void);

/* Whether this process should be the one to report what holds for the whole job. */
bool recorder_speaks_for_job(void);

/* Notes in the trace, if there is one, that something is missing from it. */
void recorder_note_gap(const char *cause);

/* MPI has the last word on who this process is. */
void recorder_mpi_started(int rank, int ranks, const char *library);
void recorder_mpi_finished(void);

/* Puts the spool on storage. */
void recorder_sync(void);

/* Also brings the HDF5 file up to date. */
bool recorder_flush(void);
