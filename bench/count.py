"""Count the instructions that the kernels run for a block, by single-stepping in gdb and qemu."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path

import melspec
import numpy as np
from clips import settings, speech
from common import ROOT, SCRATCH, print_table
from core import WORKLOADS
from ours import OUTPUT, build, describe

KERNEL = r"kernel\.(?:\w+Rows|\w+DFT\d+)(?:AVX512|AVX2|NEON)"

# From the start of the fourth block to the start of the fifth, print each instruction.
STEP = """
python
start = int(gdb.parse_and_eval("&'github.com/melspec-go/melspec/internal/kernel.(*Program).Run'"))
gdb.Breakpoint(f"*{start}").ignore_count = 3
gdb.execute("run")
gdb.execute("delete")
gdb.execute("set scheduler-locking on")
stored = False
while not (stored and gdb.selected_frame().pc() == start):
    line = gdb.execute("x/i $pc", to_string=True)
    stored = stored or "storeRows" in line
    print(line, end="")
    gdb.execute("stepi", to_string=True)
end
kill
"""


def native_block(kernel: str, preset: str) -> list[str]:
    """Return the mnemonics that one block runs in assembly."""
    script, job = SCRATCH / "step.gdb", describe("into", settings(preset), speech())
    script.write_text(STEP)
    environment = os.environ | {"MELSPEC_KERNEL": kernel, "GODEBUG": "asyncpreemptoff=1", "GOGC": "off"}
    command: list[str | Path] = ["gdb", "-nx", "-batch", "-x", script, "--args", build("bench/timer"), job]
    output = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    return re.findall(rf"^=> \S+ <\S+{KERNEL}\S*>:\s+(\S+)", output, re.MULTILINE)


def neon_frame(preset: str) -> int:
    """Return the instructions that a frame runs in assembly."""
    program = SCRATCH / "timer-arm64"
    subprocess.run(
        ["go", "build", "-o", program, "./bench/timer"],
        cwd=ROOT,
        env=os.environ | {"GOARCH": "arm64"},
        check=True,
    )
    symbols = subprocess.run(["go", "tool", "nm", program], capture_output=True, text=True, check=True).stdout
    starts = [int(address, 16) for address in re.findall(rf"(\w+) T \S+{KERNEL}", symbols)]
    logging = [
        "-singlestep",
        "-d",
        "exec,nochain",
        "-dfilter",
        f"{min(starts):#x}..{max(starts) + 0x10000:#x}",
    ]
    command: list[str | Path] = [
        "qemu-aarch64-static",
        *logging,
        program,
        describe("into", settings(preset), speech(0.5)),
    ]
    log = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    return len(re.findall(KERNEL, log)) // (-(-len(np.load(OUTPUT)) // 4) * 4)


def instructions() -> None:
    """Count for each set of kernels that this machine can run, and for NEON."""
    lanes = {"avx512": 16, "avx2": 8} if melspec.Processor().kernel == "avx512" else {"avx2": 8}
    rows = []
    for name, (preset, _) in WORKLOADS.items():
        for kernel, frames in lanes.items():
            block = native_block(kernel, preset)
            vector = [m for m in block if m[0] == "v" and not re.match("vmov|vbroadcast|vzero", m)]
            products = [m for m in vector if re.match("vf|vmul", m)]
            rows.append([name, kernel, *(len(x) // frames for x in (block, vector, products))])
        rows.append([name, "neon", neon_frame(preset), "", ""])
    print_table(
        ["workload", "kernels", "instructions a frame", "vector operations", "of them products"], rows
    )
