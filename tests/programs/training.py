"""A small PyTorch training loop: training.py plain|profile STEPS.

Prints the kernels that PyTorch's profiler saw (0 without it), and the nanoseconds of a step.
"""
import contextlib
import json
import sys
import tempfile
import time

import torch

model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
batch = torch.ones(32, 64, device="cuda")


def train(steps):
    # On this thread, so that the backward kernels are launched inside the range too.
    with torch.autograd.set_multithreading_enabled(False):
        for _ in range(steps):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
    torch.cuda.synchronize()


train(3)
profiles, count = sys.argv[1] == "profile", int(sys.argv[2])
with torch.profiler.profile() if profiles else contextlib.nullcontext() as profiler:
    with torch.cuda.nvtx.range("training"):
        start = time.perf_counter_ns()
        train(count)
        elapsed = time.perf_counter_ns() - start

kernels = 0
if profiles:
    with tempfile.TemporaryDirectory() as scratch:
        profiler.export_chrome_trace(f"{scratch}/trace.json")
        with open(f"{scratch}/trace.json") as file:
            kernels = sum(event.get("cat") == "kernel" for event in json.load(file)["traceEvents"])
print(kernels, elapsed / count)
