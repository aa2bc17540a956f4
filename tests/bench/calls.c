/* The loops that bench.py times: calls LOOP COUNT. Built with and without -lkprof. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    long count = strtol(argv[2], NULL, 10);
    double in = 1;
    double out = 0;
    MPI_Init(&argc, &argv);
    if (!strcmp(argv[1], "allreduce"))
        for (long i = 0; i < count; i++)
            MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (!strcmp(argv[1], "exchange"))
        for (long i = 0; i < count / 3; i++) {
            MPI_Request requests[2];
            MPI_Irecv(&out, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[0]);
            MPI_Isend(&in, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &requests[1]);
            MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        }
    MPI_Finalize();
    return 0;
}
