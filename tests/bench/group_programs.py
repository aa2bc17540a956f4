"""An MPI call through each way of making it, and what a real program loses."""
import re
import statistics
import sys
from pathlib import Path

from harness import clean, compare, execute, expect_calls, report
from launch import MPICH, MPIS, OPEN_MPI, RUN, SOURCE, melt, mpirun, program

COUNT = 6_000_000
IN_PYTHON = """import sys
from array import array
from mpi4py import MPI
reduce, given, result = MPI.COMM_WORLD.Allreduce, array("d", [1]), array("d", [0])
for _ in range(int(sys.argv[1])):
    reduce(given, result)
"""


def added_ns(count, *jobs):
    """What tracing adds to each call of each (MPI, command)."""
    costs = compare(*(["taskset", "-c", 0, *mpi.run(1, *tracer, *command)]
                      for mpi, command in jobs for tracer in ([], [RUN])), rounds=7)
    return [(traced.cpu - plain.cpu) * 1e9 / count
            for plain, traced in zip(costs[::2], costs[1::2])]


def interfaces():
    for loop, what in (("allreduce", "`MPI_Allreduce`"), ("exchange", "Irecv + Isend + Waitall")):
        c, fortran, threads = added_ns(COUNT, *((OPEN_MPI, command) for command in (
            [program("bench_calls"), loop, COUNT], [program("bench_calls_fortran"), loop, COUNT],
            [program("bench_calls"), loop, COUNT, 4])))
        expect_calls(COUNT + 6)
        for how, cost in (("from Fortran", fortran), ("from 4 threads", threads)):
            report(f"{what} {how}", f"{cost:.1f} ns", f"C, one thread: {c:.1f} ns",
                   f"{cost / c:.2f}×", "≤ 1.25×", cost <= 1.25 * c)


def others():
    [polls] = added_ns(COUNT, (OPEN_MPI, [program("bench_calls"), "polls", COUNT]))
    expect_calls(COUNT + 2)
    report("Fruitless `MPI_Iprobe`", f"{polls:.1f} ns", "", "")
    [python] = added_ns(COUNT // 2, (OPEN_MPI, [sys.executable, "-c", IN_PYTHON, COUNT // 2]))
    report("`MPI_Allreduce` from mpi4py", f"{python:.1f} ns", "", "")
    if MPICH in MPIS:
        app = program("bench_calls_mpich")
        execute([MPICH.tool("mpicc"), "-O2", "-w", SOURCE / "tests/bench/calls.c", "-o", app])
        [mpich] = added_ns(COUNT, (MPICH, [app, "allreduce", COUNT]))
        expect_calls(COUNT + 2)
        report("`MPI_Allreduce` with MPICH", f"{mpich:.1f} ns", "", "")


def slowdown():
    """By LAMMPS's own loop time, over pairs of runs whose order alternates."""
    pairs, ratios = 30, []
    for pair in range(pairs):
        seconds = {}
        for tracer in ((), (RUN,))[::1 if pair % 2 else -1]:
            clean()
            execute(mpirun(2, *tracer, *melt(3000, cells=10)))
            seconds[tracer] = float(re.search(r"Loop time of (\S+)", Path("stdout").read_text())[1])
        ratios.append((seconds[(RUN,)] / seconds[()] - 1) * 100)
    ratios.sort()
    # The order statistics that hold the median with 95% confidence.
    reach = round(0.98 * pairs ** 0.5)
    low, high = ratios[pairs // 2 - reach - 1], ratios[pairs // 2 + reach]
    report("Slowdown of LAMMPS, 2,000 atoms a rank, both cores busy",
           f"{statistics.median(ratios):+.2f}%", "", f"95%: {low:+.2f}% to {high:+.2f}%", "< 1%",
           high < 1)


GROUPS = [interfaces, others, slowdown]
