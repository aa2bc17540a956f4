/* MPI's start in this process, and the checks that its calls really come through kprof. */
#pragma once

/* After MPI_Init or MPI_Init_thread. */
void lifecycle_started(void);
