"""The ways in which kprof gets between a program and its MPI."""
import fnmatch
import os
import re
from pathlib import Path

import pytest
from builds import mpi_library
from launch import BUILD, FIRST_MPI, MPIS, RUN, SOURCE, program
from support import (KILLED, SANITIZED, as_rank, calls, missing, one_line, run, run_mpi, script,
                     table, tree)

pytestmark = pytest.mark.skipif(SANITIZED, reason="mixes in code without sanitizers")

LIBRARY = BUILD / "lib/libkprof.so.0"
APP = SOURCE / "tests/bench/calls.c"
EXPECTED = {"MPI_Init": 2, "MPI_Allreduce": 10, "MPI_Finalize": 2}


def link(*words, prefix=BUILD):
    run(FIRST_MPI.compiler, f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-o", "app", *words)


@pytest.mark.parametrize("words", [
    [APP, "-lkprof"],
    ["-Wl,--as-needed", "-lkprof", APP],
    ["-no-pie", "-fno-pie", APP, "-lkprof"],
    ["-Wl,--as-needed", "-l:libkprof.a", APP],
    [APP, BUILD / "lib/libkprof.a"],
])
def test_linking_traces_every_call(words):
    link(*words)
    assert run_mpi(2, "./app", "allreduce", 5).stderr == ""
    assert sorted(os.listdir()) == ["app", "run.h5"] and calls() == EXPECTED


def test_a_program_that_needs_nothing_else_of_mpi_still_finds_it():
    Path("app.c").write_text("#include <mpi.h>\n"
                             "int main(void) { return MPI_Init(0, 0) || MPI_Finalize(); }\n")
    link("-Wl,--as-needed", "app.c", "-lkprof")
    assert "libmpi" not in run("readelf", "-d", "app").stdout
    run_mpi(2, "./app")
    assert calls() == {"MPI_Init": 2, "MPI_Finalize": 2}


@pytest.mark.parametrize("kprof", ["-lkprof", "-l:libkprof.a"])
def test_an_mpi_that_the_linker_dropped_is_looked_for_on_the_programs_run_path(kprof):
    library = mpi_library(program("bench_calls"))
    soname = re.search(r"soname: \[(.*)\]", run("readelf", "-d", library).stdout)[1]
    Path("own.c").write_text("#include <unistd.h>\n"
                             "__attribute__((constructor)) void leave(void) { _exit(42); }\n")
    run("cc", "-shared", "-fPIC", "own.c", "-o", soname)
    Path("app.c").write_text("int MPI_Init(int *, char ***);\n"
                             "int main(void) { return MPI_Init(0, 0); }\n")
    run("cc", "app.c", f"-L{BUILD}/lib", f"-Wl,--enable-new-dtags,-rpath,{Path.cwd()}:{BUILD}/lib",
        kprof)
    run("./a.out", status=42)


@pytest.mark.parametrize("words", [[], ["-lkprof"], [BUILD / "lib/libkprof.a"]])
def test_preloading_traces_every_call_once_however_the_program_was_linked(words):
    link(APP, *words)
    assert run_mpi(2, RUN, "./app", "allreduce", 5, ASYNC_TRACE="").stderr == ""
    assert sorted(os.listdir()) == ["app", "run.h5"] and calls() == EXPECTED


def test_a_link_order_that_bypasses_kprof_is_reported():
    library = mpi_library(program("bench_calls"))
    link(APP, library, "-lkprof")
    line = one_line(run_mpi(2, "./app", "allreduce", 5).stderr)
    assert "not traced" in line and library.name.split(".")[0] + ".so" in line
    assert run_mpi(2, "./app", "allreduce", 5, ASYNC_TRACE=0).stderr == ""


def test_an_installed_and_moved_copy_works():
    run("cmake", "--install", BUILD, "--prefix", "first")
    os.rename("first", "moved here")
    prefix = Path("moved here").resolve()
    assert (prefix / "include/kprof.h").exists()
    run_mpi(2, prefix / "bin/kprof-run", program("bench_calls"), "allreduce", 5)
    link(APP, "-lkprof", prefix=prefix)
    run_mpi(2, "./app", "allreduce", 5)
    assert calls() == calls("run.1.h5") == EXPECTED


def test_ranges_from_cxx_before_and_after_mpi():
    run_mpi(2, program("lifetime"))
    assert tree() == {"lifetime": 2, **{f"lifetime/{name}": 2 for name in (
        "before", "MPI_Init", "MPI_Finalize", "after", "destructor")}}
    assert missing() == []


def test_mpi_corrects_a_rank_that_the_environment_got_wrong():
    wrong = ["env", "TORCHELASTIC_RUN_ID=x", "RANK=0", "WORLD_SIZE=1"]
    run_mpi(3, *wrong, program("lifetime"))
    assert os.listdir() == ["run.h5"] and calls()["before"] == 3
    assert [row["rank"] for row in table("ranks")] == [0, 1, 2]


def test_an_untraced_rank_blocks_nobody_and_is_named():
    app = [program("bench_calls"), "allreduce", 5]
    run_mpi(1, RUN, *app, ":", "-np", 2, *app)
    assert os.listdir() == ["run.h5"]
    assert [(ranks, count) for ranks, count, _ in missing()] == [("1-2", 2)]


def exported(library):
    return set(run("nm", "-Dj", "--defined-only", library).stdout.split())


@pytest.mark.parametrize("mpi", MPIS, ids=str)
def test_every_function_of_mpi_h_is_wrapped_or_listed_as_left_out(mpi):
    Path("all.c").write_text("#include <mpi.h>\n")
    header = re.sub(r'"[^"]*"', "", run(mpi.tool("mpicc"), "-E", "-P", "all.c").stdout)
    declared = set(re.findall(r"\bMPI_(\w+)\s*\(", re.sub("typedef[^;]*;", "", header)))
    wrapped = {name[4:] for name in exported(mpi.directory / LIBRARY.name)
               if name.startswith("MPI_") and not name.isupper()}
    patterns = re.sub("#.*", "", (SOURCE / "lib/mpi/left_out.txt").read_text()).split()
    left_out = {name for pattern in patterns for ending in ("", "_c")
                for name in fnmatch.filter(declared, pattern + ending)}
    assert declared - left_out == wrapped
    assert {"Send", "File_open", "Win_fence"} <= wrapped and "Wtime" in left_out
    assert {f"mpi_{name.lower()}_" for name in wrapped
            if not name.endswith("_c")} <= exported(mpi.directory / LIBRARY.name)


def test_the_library_forces_nothing_on_the_application():
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", LIBRARY).stdout)
    assert set(needed) <= {"libc", "libdl", "libpthread", "libisal", "libz"} and "libc" in needed
    in_archive = run("nm", "-gj", "--defined-only", BUILD / "lib/libkprof-static.a").stdout.split()
    for name in exported(LIBRARY) | set(in_archive):
        assert name.startswith(("kprof_", "MPI_", "mpi_")), name


def test_a_rerun_with_the_same_id_does_not_join_a_job_that_died_while_starting():
    script("mark old kill", status=KILLED, ASYNC_TRACE_RUN_ID="same", **as_rank(0, 2))
    run_mpi(2, RUN, program("bench_calls"), "allreduce", 5, ASYNC_TRACE_RUN_ID="same")
    assert (calls(), calls("run.1.h5")) == (EXPECTED, {"old": 1})
