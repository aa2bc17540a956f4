#include "record/identity.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

struct launcher {
    const char *rank;
    const char *ranks;
    const char *ids[5];
    bool needs_first_id; /* because other programs use its rank variable's name too */
};

#define SLURM_IDS "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"

/* Innermost first: torchrun may run under mpirun, and mpirun under Slurm. */
static const struct launcher launchers[] = {
    {"RANK",
     "WORLD_SIZE",
     {"TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"},
     true},
    {"OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"OMPI_MCA_orte_precondition_transports", "PMIX_NAMESPACE"},
     false},
    {"PMI_RANK", "PMI_SIZE", {"PMI_JOBID", SLURM_IDS}, false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", {SLURM_IDS}, false},
    {"PMIX_RANK", "PMIX_SIZE", {"PMIX_NAMESPACE"}, false},
};

/* FNV-1a. Only the hash is stored, because Open MPI's id is also a key to its network. */
static void digest(uint64_t *hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        *hash = (*hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3U;
}

static void digest_text(uint64_t *hash, const char *text)
{
    digest(hash, text, strlen(text) + 1);
}

static void digest_process(uint64_t *hash, pid_t pid)
{
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, sizeof host - 1);
    digest_text(hash, host);
    digest(hash, &pid, sizeof pid);
}

static struct identity identify(const char *run_id, const struct launcher *launcher, int rank,
                                int ranks)
{
    struct identity identity = {0xcbf29ce484222325U, rank, ranks, !launcher && ranks == 1};
    digest(&identity.run, &ranks, sizeof ranks);
    if (identity.is_alone) {
        int64_t now = clock_ns(CLOCK_REALTIME);
        digest_process(&identity.run, getpid());
        digest(&identity.run, &now, sizeof now);
        return identity;
    }
    bool has_id = *run_id;
    digest_text(&identity.run, run_id);
    for (size_t i = 0; launcher && !*run_id && launcher->ids[i]; i++) {
        const char *value = getenv(launcher->ids[i]);
        digest_text(&identity.run, value ? value : "");
        has_id |= value != NULL;
    }
    /* All that is left to go by is that a host's ranks have one parent. */
    if (!has_id)
        digest_process(&identity.run, getppid());
    return identity;
}

/* A variable's value, or -1 unless it is a plain number. */
static int number_in(const char *name)
{
    const char *text = getenv(name);
    char *end = NULL;
    long value = text && *text ? strtol(text, &end, 10) : -1;
    return value < 0 || value > INT_MAX || *end ? -1 : (int)value;
}

static int rank_from(const struct launcher *launcher)
{
    return launcher->needs_first_id && !getenv(launcher->ids[0]) ? -1 : number_in(launcher->rank);
}

struct identity identity_from_launcher(const char *run_id)
{
    for (size_t i = 0; i < COUNT_OF(launchers); i++) {
        int rank = rank_from(&launchers[i]);
        int ranks = number_in(launchers[i].ranks);
        if (rank >= 0 && rank < ranks)
            return identify(run_id, &launchers[i], rank, ranks);
    }
    return identify(run_id, NULL, 0, 1);
}

struct identity identity_from_mpi(const char *run_id, int rank, int ranks)
{
    /* Every rank must pick the same launcher, so go by which variables are set, not
     * their values. */
    for (size_t i = 0; ranks > 1 && i < COUNT_OF(launchers); i++)
        if (rank_from(&launchers[i]) >= 0 &&
            (!getenv(launchers[i].ranks) || number_in(launchers[i].ranks) == ranks))
            return identify(run_id, &launchers[i], rank, ranks);
    return identify(run_id, NULL, rank, ranks);
}
