"""Test programs that are built with each installed MPI's own compiler, as users build theirs."""
import functools
import tempfile
from pathlib import Path

import pytest
from launch import MPICH, MPIS, RUN, SOURCE
from support import run

SCRATCH = tempfile.TemporaryDirectory(prefix="kprof-builds-")
each_mpi = pytest.mark.parametrize("mpi", MPIS, ids=str)
needs_mpich = pytest.mark.skipif(MPICH not in MPIS, reason="needs MPICH")


@functools.cache
def built(mpi, source, *options):
    compiler = "mpif90" if source.lower().endswith(".f90") else "mpicc"
    output = Path(tempfile.mkdtemp(dir=SCRATCH.name)) / "app"
    run(mpi.tool(compiler), "-g", f"-I{SOURCE}/lib/include", SOURCE / "tests" / source, "-o", output,
        "-pthread", *options)
    return output


def linked_with_kprof(mpi):
    return (f"-L{mpi.directory}", f"-Wl,-rpath,{mpi.directory}", "-lkprof")


def traced_like_untraced(launcher, *command, **settings):
    """Runs a program both ways, checks that it prints the same, and returns that."""
    plain = run(*launcher, *command, **settings)
    traced = run(*launcher, RUN, *command, **settings)
    assert traced.stdout == plain.stdout and "kprof" not in traced.stderr, traced.stderr
    return traced.stdout
