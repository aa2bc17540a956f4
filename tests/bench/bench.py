"""Measures kprof beside its peers and prints a Markdown table: bench.py [GROUP]...

Cost is the CPU time of the whole process tree, less that of the same command untraced, so it
includes the background thread and the writer. Commands that are compared take turns, and each
figure is the median of its rounds.
"""
import csv
import io
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from launch import BUILD, MERGE, RUN, SOURCE, environment, melt, mpirun, program  # noqa: E402

ROUNDS = 5
MIB = 1 << 20
EZTRACE = ["eztrace", "-t", "openmpi"]
Cost = namedtuple("Cost", "cpu wall")


def execute(command, **settings):
    """Runs a command in the current directory and returns what it cost."""
    start = time.perf_counter()
    with open("stdout", "w") as out, open("stderr", "w") as err:
        process = subprocess.Popen([str(word) for word in command], env=environment(**settings),
                                   stdout=out, stderr=err)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        sys.exit(f"{command} failed:\n{Path('stderr').read_text()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start)


def clean():
    for path in Path().iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def compare(*commands, rounds=ROUNDS, keep_files=False):
    costs = [[] for _ in commands]
    for _ in range(rounds):
        for command, samples in zip(commands, costs):
            if not keep_files:
                clean()
            samples.append(execute(command))
    return [Cost(*map(statistics.median, zip(*samples))) for samples in costs]


def table(name):
    execute([MERGE, "--format", "csv", "--table", name])
    return list(csv.DictReader(io.StringIO(Path("stdout").read_text())))


def calls_in_trace():
    if table("missing"):
        sys.exit(f"the trace is not whole: {table('missing')}")
    return sum(int(row["calls"]) for row in table("summary"))


def expect_calls(count):
    if calls_in_trace() != count:
        sys.exit(f"the trace has {calls_in_trace()} calls, not {count}")


def peak_mib(command, launcher=(), **settings):
    """The largest resident set of the command or any process that it waited for."""
    execute([*launcher, "time", "-o", "peak", "-f", "%M", *command], **settings)
    return int(Path("peak").read_text()) / 1024


def report(what, ours, peer, figure, target=None, holds=None):
    verdict = "" if holds is None else "yes" if holds else "NO"
    print(f"| {what} | {ours} | {peer} | {figure} | {target or ''} | {verdict} |", flush=True)


def on(*command):
    return ["env", "ASYNC_TRACE=1", *command]


def bound(*command):
    """On one core, as a launcher binds a rank, so the background thread has no other to use."""
    return ["taskset", "-c", min(os.sched_getaffinity(0)), *command]


def ranges():
    count = 30_000_000
    loop = program("bench_ranges")
    idle, *costs = compare(
        [loop, "empty", 0], [loop, "counter", count], [loop, "empty", count],
        bound(*on(loop, "varied", count)), bound(*on(loop, "empty", count)),
        on(loop, "empty", count))
    expect_calls(count)
    counter, off, varied, empty, unbound = ((cost.cpu - idle.cpu) * 1e9 / count for cost in costs)
    peer = f"two counter reads: {counter:.1f} ns"
    report("Empty range", f"{empty:.1f} ns", peer, f"{empty / counter:.2f}×", "≤ 2.2×",
           empty <= 2.2 * counter)
    report("Empty range, not bound to a core", f"{unbound:.1f} ns", peer,
           f"{unbound / counter:.2f}×")
    report("Nested ranges, 64 names in one buffer", f"{varied:.1f} ns", peer,
           f"{varied / counter:.2f}×")
    report("Range call, tracing off", f"{off / 2:.1f} ns", "", "", "≤ 2 ns", off / 2 <= 2)


def mpi():
    count = 9_000_000
    for loop, what, share in (("allreduce", "`MPI_Allreduce`, one rank", 4),
                              ("exchange", "Irecv + Isend + Waitall, per call", 3)):
        plain = [program("bench_calls"), loop, count]
        costs = compare(mpirun(1, *plain), mpirun(1, *EZTRACE, *plain), mpirun(1, RUN, *plain),
                        mpirun(1, *on(program("bench_calls_linked"), loop, count)))
        expect_calls(count + 2)
        peer, preloaded, linked = ((cost.cpu - costs[0].cpu) * 1e9 / count for cost in costs[1:])
        for how, ours in (("linked", linked), ("preloaded", preloaded)):
            report(f"{what}, {how}", f"{ours:.1f} ns", f"EZTrace: {peer:.0f} ns",
                   f"1/{peer / ours:.1f}", f"≤ 1/{share}", ours <= peer / share)


def off():
    count = 100_000_000
    plain, linked = compare(*(mpirun(1, program(name), "allreduce", count)
                              for name in ("bench_calls", "bench_calls_linked")))
    added = (linked.cpu - plain.cpu) * 1e9 / count
    report("MPI call, tracing off", f"{added:.1f} ns", "", "", "≤ 2 ns", added <= 2)


def compare_reading(what):
    """Expects both tools' traces of one workload in the current directory."""
    calls = calls_in_trace()
    ours, peer = compare([MERGE], ["otf2-print", "--silent", *Path().glob("*_trace/*.otf2")],
                         rounds=9, keep_files=True)
    report(f"Summary of {what}, {calls / 1e6:.1f} M calls", f"{calls / ours.wall / 1e6:.0f} M/s",
           f"otf2-print: {calls / peer.wall / 1e6:.1f} M/s", f"{peer.wall / ours.wall:.1f}×",
           "≥ 5×", peer.wall >= 5 * ours.wall)
    return calls


def lammps():
    clean()
    execute(mpirun(2, RUN, *melt(100_000)))
    execute(mpirun(2, *EZTRACE, *melt(100_000)))
    calls = compare_reading("LAMMPS")
    ours = Path("run.h5").stat().st_size
    peer = sum(path.stat().st_size for path in Path("lmp_trace").rglob("*") if path.is_file())
    report("Size of the LAMMPS trace, per call", f"{ours / calls:.2f} B",
           f"EZTrace: {peer / calls:.1f} B", f"1/{peer / ours:.1f}", "≤ 1/8", ours <= peer / 8)


def summary():
    clean()
    for tracer in ([RUN], EZTRACE):
        execute(mpirun(1, *tracer, program("bench_calls"), "exchange", 15_000_000))
    compare_reading("Irecv + Isend + Waitall")


def memory():
    for count in (10_000_000, 100_000_000):
        clean()
        loop = [program("bench_calls"), "allreduce", count]
        # The rank's own peak, which leaves out the writer process that it waits for.
        execute(mpirun(1, RUN, *loop))
        expect_calls(count + 2)
        traced = int(table("ranks")[0]["peak_bytes"]) / MIB
        merge = peak_mib([MERGE])
        added = traced - peak_mib(loop, launcher=mpirun(1))
        events = f"{count // 1_000_000} M events"
        report(f"Memory added to a rank, {events}", f"{added:.1f} MiB", "", "", "≤ 24 MiB",
               added <= 24)
        report(f"Memory of `kprof-merge`, {events}", f"{merge:.1f} MiB", "", "", "≤ 256 MiB",
               merge <= 256)


def empty():
    job = [program("bench_calls"), "allreduce", 0]
    plain, traced = compare(mpirun(2, *job), mpirun(2, RUN, *job), rounds=15)
    wall, cpu = (traced.wall - plain.wall) * 1e3, (traced.cpu - plain.cpu) * 1e3
    report("Start and end of an empty job, 2 ranks", f"{wall:.0f} ms wall, {cpu:.0f} ms CPU", "",
           "", "≤ 100 ms", max(wall, cpu) <= 100)


def skipped(what, need):
    report(what, f"not measured: needs {need}", "", "")


def nvtx():
    count = 30_000_000
    loop = program("bench_cuda")
    if not loop.exists():
        return skipped("NVTX range", "the CUDA toolkit")
    idle, *costs = compare([loop, "plain", 0], *(bound(*on(*command, count)) for command in (
        [program("bench_ranges"), "empty"], [loop, "plain"], [loop, "domain"])))
    expect_calls(count)
    peer, *ours = ((cost.cpu - idle.cpu) * 1e9 / count for cost in costs)
    for what, cost in zip(("NVTX range", "NVTX range in a domain, registered name"), ours):
        report(what, f"{cost:.1f} ns", f"`kprof.h` range: {peer:.1f} ns", f"{cost / peer:.2f}×",
               "≤ 1.25×", cost <= 1.25 * peer)


def launches():
    loop = program("bench_cuda")
    if not loop.exists():
        return skipped("Launches on the double of CUPTI", "the CUDA toolkit")
    peaks = []
    for count in (1_000_000, 10_000_000):
        clean()
        execute(on(loop, "launches", count))
        expect_calls(2 * count + count // 1000)
        peaks.append(int(table("ranks")[0]["peak_bytes"]) / MIB)
    size = Path("run.h5").stat().st_size / count
    report("Size per launch, on the double", f"{size:.1f} B", "", "", "≤ 12 B", size <= 12)
    report("Memory at 10 M launches, on the double", f"{peaks[1]:.1f} MiB",
           f"at 1 M: {peaks[0]:.1f} MiB", f"{peaks[1] / peaks[0]:.2f}×")
    start = time.perf_counter()
    merge = peak_mib([MERGE])
    report("Whole report of 10 M launches", f"{time.perf_counter() - start:.1f} s, {merge:.0f} MiB",
           "", "")


def printed(column, *commands):
    """The median of a figure that each command prints, over rounds in which they take turns."""
    figures = [[] for _ in commands]
    for _ in range(ROUNDS):
        for command, samples in zip(commands, figures):
            clean()
            execute(command)
            [line] = re.findall(r"^[\d.]+ .*", Path("stdout").read_text(), re.M)
            samples.append(float(line.split()[column]))
    return [statistics.median(samples) for samples in figures]


def logger():
    loop, count = program("bench_ranges"), 2_000_000
    to_file = ["env", "ASYNC_TRACE_OUTPUT_DIR=."]
    off, peer, ours, traced = printed(
        0, [loop, "log", 100 * count], [loop, "print", count],
        [*to_file, "ASYNC_TRACE=CUD", loop, "log", count],
        [*to_file, "ASYNC_TRACE=1,CUD", loop, "log", count])
    lines = Path("AsyncTrace_CUD.log").read_text().count("\n")
    if lines != count:
        sys.exit(f"the log has {lines} lines, not {count}")
    report("Log line, off", f"{off:.1f} ns", "", "", "≤ 2 ns", off <= 2)
    for what, cost in (("to a file", ours), ("to a file and the trace", traced)):
        report(f"Log line {what}, on the calling thread", f"{cost:.0f} ns",
               f"`fprintf`: {peer:.0f} ns", f"1/{peer / cost:.1f}", "≤ 1/2", cost <= peer / 2)


def steps():
    loop, count = program("bench_ranges"), 20_000_000
    timer = ["env", "ENABLE_PERFO_STEP=TIMER"]
    idle, off, peer, *costs = compare(
        [loop, "steps", 0], [loop, "steps", 10 * count], bound(*on(loop, "empty", count)),
        [*timer, loop, "steps", count], bound(*on(*timer, loop, "steps", count)),
        bound(*on(*timer, loop, "parameters", count)))
    expect_calls(count)
    off, peer, *costs = ((cost.cpu - idle.cpu) * 1e9 / count for cost in (off, peer, *costs))
    report("Step, off", f"{off / 10:.1f} ns", "", "", "≤ 2 ns", off / 10 <= 2)
    for what, cost in zip(("", ", traced", ", traced, two parameters"), costs):
        report(f"TIMER step{what}", f"{cost:.1f} ns", f"range: {peer:.1f} ns",
               f"{cost / peer:.2f}×", "≤ 2×", cost <= 2 * peer)


def gpu():
    if not (shutil.which("nvidia-smi") and shutil.which("nsys")):
        return skipped("Cost of a kernel launch", "a GPU and Nsight Systems")
    count = 300_000
    nsys = ["nsys", "profile", "-t", "cuda,nvtx", "-s", "none"]
    loop = [BUILD / "examples/gpu", count]
    plain, peer, ours = printed(0, loop, [*nsys, *loop], [RUN, *loop])
    report("Added to a kernel launch", f"{ours - plain:.0f} ns",
           f"Nsight Systems: {peer - plain:.0f} ns", f"{(ours - plain) / (peer - plain):.2f}×",
           "≤ 1×", ours <= peer)
    size = Path("run.h5").stat().st_size / count
    report("Size per launch", f"{size:.1f} B", "", "", "≤ 12 B", size <= 12)

    training = [sys.executable, SOURCE / "tests/programs/training.py"]
    plain, peer, ours = printed(1, [*training, "plain", 2000], [*training, "profile", 2000],
                                [RUN, *training, "plain", 2000])
    report("Added to a PyTorch step", f"{(ours - plain) / 1e3:.1f} µs",
           f"its profiler: {(peer - plain) / 1e3:.1f} µs",
           f"{(ours - plain) / (peer - plain):.2f}×", "≤ 0.5×", ours - plain <= (peer - plain) / 2)

    count = 3_000_000
    costs = compare(*([*tracer, program("bench_cuda"), "plain", ranges]
                      for tracer in (nsys, [RUN]) for ranges in (0, count)))
    peer, ours = ((full.cpu - idle.cpu) * 1e9 / count for idle, full in (costs[:2], costs[2:]))
    report("NVTX range", f"{ours:.0f} ns", f"Nsight Systems: {peer:.0f} ns", f"1/{peer / ours:.1f}",
           "≤ 1/10", ours <= peer / 10)


GROUPS = {group.__name__: group for group in (
    ranges, mpi, off, lammps, summary, memory, empty, logger, steps, nvtx, launches, gpu)}


def main(names):
    if not set(names) <= set(GROUPS):
        sys.exit(f"the groups are: {' '.join(GROUPS)}")
    print("| What | kprof | Peer | Ratio | Target | Holds |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory(prefix="kprof-bench-") as scratch:
        os.chdir(scratch)
        for name in names or GROUPS:
            GROUPS[name]()


if __name__ == "__main__":
    main(sys.argv[1:])
