"""How the scenario tests and the benchmark find the build and start programs."""
import os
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
        **{name: str(value) for name, value in settings.items()},
    }


def mpirun(ranks, *command):
    return ["mpirun", "--oversubscribe", "-np", ranks, *command]


def melt(steps):
    return ["lmp", "-in", SOURCE / "tests/programs/melt.lammps", "-var", "steps", steps,
            "-log", "none"]
