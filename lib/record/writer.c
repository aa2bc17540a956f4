#include "record/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/message.h"
#include "record/installed.h"

#define WRITER "kprof-write"

/* The caller frees it. What was preloaded for the application, or set for its HDF5, has no business
 * in the writer. */
static char **writer_environment(void)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t i = 0, k = 0; kept && i < count; i++)
        if (fnmatch("@(LD_PRELOAD=|HDF5_)*", environ[i], FNM_EXTMATCH) != 0)
            kept[k++] = environ[i];
    return kept;
}

static bool spawn_writer(char *const arguments[], int stdout_fd, pid_t *pid)
{
    char **environment = writer_environment();
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, stdout_fd, STDOUT_FILENO);
    int error = posix_spawnp(pid, arguments[0], &actions, NULL, arguments, environment);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    errno = error;
    return !error;
}

bool writer_run(const char *output, const char *run_dir)
{
    char program[PATH_MAX];
    const char *arguments[] = {
        installed_program(WRITER, program) ? program : WRITER,
        "--run",
        strrchr(run_dir, '/') + 1,
        output,
        NULL,
    };
    /* The writer prints the file's name when it is done. Its exit status would not do: the
     * application may ignore SIGCHLD, or reap children of its own. */
    int ends[2] = {-1, -1};
    pid_t pid;
    bool started =
        pipe2(ends, O_CLOEXEC) == 0 && spawn_writer((char *const *)arguments, ends[1], &pid);
    if (!started)
        message("cannot run " WRITER ": %m; `kprof-merge %s` will write the file", output);
    close(ends[1]);

    char answer;
    ssize_t got = 0;
    int status = 0;
    while (started && (got = read(ends[0], &answer, 1)) < 0 && errno == EINTR)
        continue;
    while (started && waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(ends[0]);
    if (WIFSIGNALED(status))
        message(WRITER " ended with signal %d; `kprof-merge %s` will write the file",
                WTERMSIG(status), output);
    return got == 1;
}

/* The contents of a run's `flush` file, whose lock also lines up the ranks that flush. */
struct turns {
    uint64_t started;
    uint64_t finished;
};

static struct turns read_turns(int fd)
{
    struct turns turns;
    return pread(fd, &turns, sizeof turns, 0) == sizeof turns ? turns : (struct turns){0};
}

bool writer_run_shared(const char *output, const char *run_dir)
{
    char path[PATH_MAX];
    int fd = open(path_format(path, "%s/flush", run_dir), O_RDONLY | O_CLOEXEC);
    uint64_t started_before = read_turns(fd).started;
    close(fd);

    fd = file_lock(path);
    struct turns turns = read_turns(fd);
    bool written = turns.finished > started_before;
    if (!written) {
        turns.started++;
        file_write_at(fd, &turns, sizeof turns, 0);
        written = writer_run(output, run_dir);
        if (written) {
            turns.finished = turns.started;
            file_write_at(fd, &turns, sizeof turns, 0);
        }
    }
    close(fd);
    return written;
}
