/* Which MPI a program will use, as far as can be told without running it. */
#pragma once

#include "base/mpi_abi.h"

/* `program` is as typed. NULL if nothing tells. */
const struct mpi_abi *guess_mpi(const char *program);
