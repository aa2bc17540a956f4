"""Fills spool/ and settings/ below a directory with the fuzzers' first inputs: seeds.py DIRECTORY.

The spools are the stored ones of every format, less the blocks that were never used.
"""
import struct
import sys
import tarfile
from pathlib import Path

HEADER, BLOCK, PAGE = 4096, 7744, 4096
BLOCKS_AT, STAGING_AT = 16, 1632
SETTINGS = ["mpi, Range;CUD", "1.5 GiB", "~/out/%j.h5", "100-110:2,200-", '"on"\r', "cuda-profiler"]


def compact(mapping):
    blocks, touched, pages = struct.unpack_from("3I", mapping, BLOCKS_AT)
    [staging] = struct.unpack_from("I", mapping, STAGING_AT)
    kept = bytearray(mapping[:HEADER + min(touched, 6) * BLOCK])
    struct.pack_into("2I", kept, BLOCKS_AT, min(touched, 6), min(touched, 6))
    struct.pack_into("I", kept, STAGING_AT, min(staging, PAGE))
    first_page = HEADER + blocks * BLOCK + staging
    return kept + bytes(min(staging, PAGE)) + mapping[first_page:first_page + pages * PAGE]


def seed(archive):
    def content(ending):
        return b"".join([tar.extractfile(member).read() for member in tar
                         if member.isfile() and ending in member.name][:1])

    with tarfile.open(archive) as tar:
        journal, events = content("/0.journal"), content("/0.events/")[:30_000]
        return struct.pack("2I", len(journal), len(events)) + journal + events + compact(
            content("/0.blocks"))


if __name__ == "__main__":
    archives = sorted(Path(__file__).parent.parent.glob("formats/*/*-spool.tar.gz"))
    for name, inputs in (("spool", map(seed, archives)), ("settings", map(str.encode, SETTINGS))):
        Path(sys.argv[1], name).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            Path(sys.argv[1], name, str(number)).write_bytes(data)
