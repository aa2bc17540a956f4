"""Measures kprof beside its peers and prints a Markdown table: bench.py [GROUP]...

The groups are the functions that the files group_*.py list in GROUPS.
"""
import importlib
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
GROUPS = {group.__name__: group for file in sorted(HERE.glob("group_*.py"))
          for group in importlib.import_module(file.stem).GROUPS}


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
