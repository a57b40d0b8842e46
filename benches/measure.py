"""What the benchmarks in Python share.

DAGMIR names the command under test, and RUNS the number of runs, of which the best counts.
"""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DAGMIR = os.environ.get("DAGMIR", str(ROOT / "target/release/dagmir"))
RUNS = int(os.environ.get("RUNS", "3"))
FEATURES = {"x86_64": "", "aarch64": "", "riscv64": "+m,+a,+f,+d,+c"}


@dataclass
class Run:
    """A finished process. Times are in seconds."""

    report: str
    cpu: float
    wall: float
    megabytes: float


def run(*command: str | Path) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(["timeout", "900", *command], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        report = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed:\n{report}")
    return Run(report, usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024)


def llc(arch: str, *arguments: str | Path) -> Run:
    return run("llc-22", "-relocation-model=pic", f"-mattr={FEATURES[arch]}", *arguments)


def lua(arch: str) -> str:
    """The path of Lua's bitcode."""
    return subprocess.check_output([ROOT / "scripts/corpus.sh", f"lua.{arch}"], text=True).strip()


def stage(arch: str, before: str, scratch: Path) -> Path:
    """Lua's MIR just before one of llc's passes."""
    path = scratch / f"{arch}-{before}.mir"
    if not path.exists():
        llc(arch, "-no-x86-call-frame-opt", f"-stop-before={before}", lua(arch), "-o", path)
    return path
