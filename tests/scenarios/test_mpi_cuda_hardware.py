"""examples/gpu.cu and PyTorch, on a real GPU."""
import importlib.util
import shutil
import sys

import pytest
from launch import BUILD, RUN, SOURCE
from support import MS, calls, csv_rows, missing, run, run_mpi, summary, table

EXAMPLE = BUILD / "examples/gpu"
HAS_GPU = bool(shutil.which("nvidia-smi")) and run("nvidia-smi", "-L", status=None).returncode == 0
pytestmark = pytest.mark.skipif(not EXAMPLE.exists(), reason="needs nvcc")
needs_gpu = pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")


@pytest.mark.skipif(HAS_GPU, reason="needs a machine without a GPU")
def test_with_no_driver_the_report_says_so():
    run_mpi(1, RUN, EXAMPLE, status=77)
    assert calls() == {"MPI_Init": 1}
    assert any("no NVIDIA driver" in what for _, _, what in missing())


@needs_gpu
def test_ranks_that_share_a_card_give_exact_counts_and_the_known_lengths():
    run_mpi(2, RUN, EXAMPLE)
    assert missing() == []
    kernels = {row["name"].split("(")[0]: row for row in table("kernels")}
    assert {name: row["calls"] for name, row in kernels.items()} == {
        "demo::spin": 40, "demo::node": 400, "demo::copy": 80, "demo::last": 2}
    for rank in (0, 1):
        [spin] = table("kernels", "--ranks", rank, "--name", "demo::spin")
        assert spin["min_ns"] == pytest.approx((rank + 1) * MS, rel=0.02)
    assert summary()["device to pinned"]["bytes"] == 40 * 8
    assert {row["path"]: row["kernels"] for row in table("gpu-ranges")} == {
        "step": 520, "step/work": 440, "step/first": 40, "step/second": 40, "": 2}
    assert [row["ranks"] for row in table("devices")] == ["0-1"]


@needs_gpu
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch")
def test_pytorch_has_as_many_kernels_as_its_own_profiler_counts():
    training = [sys.executable, SOURCE / "tests/programs/training.py"]
    counted = int(run(*training, "profile", 20).stdout.split()[0])
    run(RUN, *training, "plain", 20)
    assert {row["path"]: row["kernels"] for row in table("gpu-ranges")}["training"] == counted


@needs_gpu
def test_counters_give_the_bytes_that_a_kernel_copies_and_nested_ranges_add_up():
    run_mpi(2, RUN, "--metrics", "dram__bytes_read.sum", "--frame-range", "step", EXAMPLE)
    assert [row["state"] for row in table("collections")] == ["complete"]
    read = {row["name"]: row["avg"] for row in table("metrics")}
    assert read["step/first"] == pytest.approx(256 << 20, rel=0.05)
    assert read["step"] == pytest.approx(read["step/first"] + read["step/second"], rel=0.05)


@needs_gpu
@pytest.mark.skipif(not shutil.which("ncu"), reason="needs Nsight Compute")
def test_instruction_counts_agree_with_nsight_compute():
    metric = "smsp__inst_executed.sum"
    listing = run("ncu", "--csv", "--metrics", metric, "-k", "copy", "-c", 1, EXAMPLE).stdout
    [theirs] = csv_rows(listing[listing.index('"ID"'):].partition("==")[0])
    run(RUN, "--metrics", metric, "--frame-range", "step", "--metrics-per-kernel", 1, EXAMPLE)
    ours = [row[metric] for row in table("dispatches", "--name", "demo::copy") if row[metric]]
    assert ours == pytest.approx([float(theirs["Metric Value"].replace(",", ""))] * 2, rel=0.01)
