"""How the scenario tests and the benchmark find the build and start programs."""
import os
import shutil
from collections import namedtuple
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("KPROF_BUILD", SOURCE / "build")).resolve()
MERGE = BUILD / "bin/kprof-merge"
RUN = BUILD / "bin/kprof-run"


def program(name):
    return BUILD / "tests" / name


def environment(**settings):
    """This process's environment without kprof's or a launcher's variables, plus `settings`."""
    foreign = ("ASYNC_TRACE", "ENABLE_PERFO", "SLURM_", "PMI", "OMPI_COMM", "TORCHELASTIC")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return {
        **kept,
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        # Shared memory only: no network is probed or used.
        "OMPI_MCA_pml": "ob1",
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_osc": "sm,pt2pt",
        "OMPI_MCA_oob_tcp_if_include": "lo",
        "UCX_TLS": "self,sm",
        **{name: str(value) for name, value in settings.items()},
    }


class Mpi(namedtuple("Mpi", "name ending directory")):
    """An installed MPI, the ending of its programs' names, and the libkprof for it."""

    def __str__(self):
        return self.name

    def tool(self, name):
        return name + self.ending

    def run(self, ranks, *command):
        options = ["--oversubscribe"] if self.name == "openmpi" else ["-localhost", "127.0.0.1"]
        return [self.tool("mpirun"), *options, "-np", ranks, *command]


OPEN_MPI = Mpi("openmpi", "", BUILD / "lib")
MPICH = Mpi("mpich", ".mpich", BUILD / "lib/kprof/mpich")
MPIS = [mpi for mpi in (OPEN_MPI, MPICH) if mpi.directory.exists() and shutil.which(mpi.tool("mpicc"))]
mpirun = OPEN_MPI.run


def melt(steps, cells=4):
    return ["lmp", "-in", SOURCE / "tests/programs/melt.lammps", "-var", "steps", steps,
            "-var", "cells", cells, "-log", "none"]


def espresso():
    return ["env", "OMP_NUM_THREADS=1", "pw.x", "-in", SOURCE / "tests/programs/espresso.in"]
