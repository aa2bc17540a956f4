/* A time-stepping loop with a planted fault: the last rank takes three times as long to assemble,
 * and the others wait for it. */
#include <kprof.h>
#include <mpi.h>
#include <time.h>

enum {
    STEPS = 50,
    HALO = 1024,
};

/* Stands in for computing. It sleeps, so that the figures also hold with more ranks than cores. */
static void work(const char *name, long milliseconds)
{
    kprof_range_push(name);
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
    kprof_range_pop();
}

static void exchange_halo(int rank, int ranks)
{
    static double edge[HALO];
    static double ghost[HALO];
    MPI_Request requests[2];
    kprof_range_push("halo");
    MPI_Irecv(ghost, HALO, MPI_DOUBLE, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(edge, HALO, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    kprof_range_pop();
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    kprof_note("solver", "jacobi");

    for (int step = 1; step <= STEPS; step++) {
        kprof_range_push("step");
        exchange_halo(rank, ranks);
        work("assemble", rank == ranks - 1 ? 12 : 4);

        kprof_range_push("solve");
        work("smooth", 2);
        double residual = 1.0 / step;
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        kprof_counter("residual", residual);
        kprof_range_pop();
        kprof_range_pop();
    }
    MPI_Finalize();
    return 0;
}
