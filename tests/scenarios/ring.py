"""Adds to a drawn trace what `draw` leaves out: messages, hosts and polls."""
import h5py
import numpy
from drawn import EVENT, START_NS, TEXT
from support import RECEIVE, SEND

COMMS = [("parent", "u4"), ("sequence", "u4"), ("tag", "i4"), ("origin", TEXT), ("members", TEXT),
         ("remote_members", TEXT)]
POLLS = EVENT + [(name, "u8") for name in ("calls", "total_ns", "min_ns", "max_ns")]


def paths_named(group, name):
    return numpy.flatnonzero(group["paths"]["name"] == name.encode())


def close_ring(file, ranks_per_host, skew_ns=0):
    """Each MPI_Send takes 8 bytes to the next rank's MPI_Recv. Each host's time of day is `skew_ns`
    ahead of the last's."""
    with h5py.File(file, "r+") as trace:
        ranks = len(trace["ranks"])
        for rank in range(ranks):
            group = trace[f"ranks/{rank}"]
            group["comms"] = numpy.array(
                [(0, 0, 0, "", "", ""), (0, 0, -1, "MPI_COMM_WORLD", f"0-{ranks - 1}", "")], COMMS)
            calls, process = group["mpi"][:], group["process"][:]
            for name, flag, step in (("MPI_Send", SEND, 1), ("MPI_Recv", RECEIVE, -1)):
                chosen = numpy.isin(calls["path"], paths_named(group, name))
                for column, value in dict(flags=flag, bytes=8, peer=(rank + step) % ranks, tag=0,
                                          comm=1).items():
                    calls[column][chosen] = value
            process["host"] = process["boot_id"] = f"node{rank // ranks_per_host}"
            process["start_unix_ns"] += rank // ranks_per_host * skew_ns
            group["mpi"][:], group["process"][:] = calls, process


def add_polls(file, name, start_ns, duration_ns, *sums):
    """One run on rank 0, from the place of an earlier call of that name."""
    with h5py.File(file, "r+") as trace:
        group = trace["ranks/0"]
        trace.attrs["kprof_format"] = 2
        [path] = paths_named(group, name)
        group["polls"] = numpy.array([(START_NS + start_ns, duration_ns, path, 0, 0, *sums)], POLLS)
