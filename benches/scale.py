#!/usr/bin/env python3
"""Usage: scale.py [SHAPE...]

Takes extreme shapes through every stage, at their size and at a tenth of it, on one thread with a
stack of 2 MB. A cell has the seconds of the first, and how many times as long that is as the second:
10 is linear. Build first: cargo build --release
"""

import json
import resource
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import DAGMIR, run

Lines = Iterator[str]
START = "function @f {\nproperties debugInstrRef\nregisters %x:gr32\nlive-in $edi as %x\nbb.0:\nv0: i32 = CopyFromReg %x"
STORE = "MOV32mr $rsp, 1, $noreg"


def returning(value: str) -> str:
    return f"out: ch, glue = CopyToReg $eax, {value}\nend: ch = RET 0, $eax, out, out:1\n}}"


def nodes(size: int) -> Lines:
    """A million nodes in a block"""
    yield START
    for n in range(1, 10 * size):
        yield f"v{n}: i32 = G_ADD v{n - 1}, v{max(0, n - 5)}"
    yield returning(f"v{10 * size - 1}")


def chain(size: int) -> Lines:
    """A chain 100,000 deep"""
    yield START + "\nc0: ch = EntryToken"
    for n in range(1, size):
        yield f"c{n}: ch = {STORE}, {4 * n}, $noreg, v0, c{n - 1} :: (store (s32))"
    yield f"end: ch = RET 0, c{size - 1}\n}}"


def glue(size: int) -> Lines:
    """A glue run 100,000 deep"""
    yield START + "\ng0: i32, glue = CMP32ri v0, 0"
    for n in range(1, size):
        yield f"g{n}: i32, glue = CMC g{n - 1}:1"
    yield f"end: ch = RET 0, g{size - 1}:1\n}}"


def uses(size: int) -> Lines:
    """A value with 100,000 uses"""
    yield START
    for n in range(1, size):
        yield f"v{n}: i32 = G_SUB v{n - 1}, v0"
    yield returning(f"v{size - 1}")


def blocks(size: int) -> Lines:
    """100,000 blocks that meet in one"""
    yield "function @f {\nregisters %x:gr32, %y:gr32\nlive-in $edi as %x"
    for n in range(size):
        following = f", %bb.{n + 1}" if n + 1 < size else ""
        yield f"bb.{n}:\nsuccessors: %bb.{size}{following}\nv: i32 = CopyFromReg %x\nk: i32 = G_CONSTANT {n}"
        yield f"same: i1 = G_ICMP intpred(eq), v, k\nt0: ch = G_BRCOND same, %bb.{size}"
    yield f"bb.{size}:\n%y = PHI " + ", ".join(f"%x, %bb.{n}" for n in range(size))
    yield "v: i32 = CopyFromReg %y\n" + returning("v")


def switch(size: int) -> Lines:
    """A switch with 100,000 cases"""
    cases = ", ".join(f"%bb.{n}" for n in range(1, size))
    yield "function @f {\nregisters %x:gr64\nlive-in $rdi as %x\njump-table-kind block-address"
    yield f"jump-table %jump-table.0 = {cases}\nbb.0:\nsuccessors: {cases}"
    yield "v: i64 = CopyFromReg %x\nt0: ch = JMP64m $noreg, 8, v, %jump-table.0, $noreg"
    for n in range(1, size):
        yield f"bb.{n}:\nv: i64 = CopyFromReg %x\nw: i64 = ADD64ri32 v, {n}\nc: ch, glue = CopyToReg $rax, w\nr: ch = RET 0, $rax, c, c:1"
    yield "}"


def debug(size: int) -> Lines:
    """100,000 debug values"""
    yield START
    for n in range(1, size):
        yield f"v{n}: i32 = G_XOR v{n - 1}, v0 {{order {n}}}"
        yield f"debug-value !1, !DIExpression(), v{n} {{order {n}, debug-location !2}}"
    yield returning(f"v{size - 1}")


def functions(size: int) -> Lines:
    """100,000 functions"""
    for n in range(size):
        yield START.replace("@f", f"@f{n}") + "\nv1: i32 = G_MUL v0, v0\n" + returning("v1")


SHAPES: list[Callable[[int], Lines]] = [nodes, chain, glue, uses, blocks, switch, debug, functions]
STAGES = ["parse", "select", "schedule", "emit", "print", "read", "verify", "liveness", "regalloc", "check", "timing", "draw"]


def measure(shape: Callable[[int], Lines], size: int, folder: Path) -> dict[str, float]:
    dags, mir = folder / "in.dag", folder / "in.mir"
    dags.write_text("dagmir 1\ntarget x86_64\n" + "\n".join(shape(size)))

    def times(*arguments: str | Path, output: Path = Path("/dev/null")) -> dict[str, float]:
        report = json.loads(run(DAGMIR, *arguments, "--jobs=1", "--time-passes", "-o", output).report)
        return {name.removesuffix("_ns"): time / 1e9 for name, time in report.items()}

    first, allocation = times("emit", dags, output=mir), times("regalloc", "--check", mir)
    later = times("liveness", mir) | times("view", dags) | times("timing", mir, "--cpu=skylake", "--iterations=2")
    return later | allocation | first | {"read": allocation["parse"], "select": first.get("select", 0)}


def main() -> None:
    chosen = [shape for shape in SHAPES if shape.__name__ in sys.argv[1:] or not sys.argv[1:]]
    if len(chosen) < len(sys.argv[1:]):
        sys.exit(f"{__doc__}\nThe shapes are {', '.join(shape.__name__ for shape in SHAPES)}.")
    resource.setrlimit(resource.RLIMIT_STACK, (2 << 20, 2 << 20))
    print("| Shape | " + " | ".join(STAGES) + " |\n|---|" + "--:|" * len(STAGES))
    with tempfile.TemporaryDirectory() as folder:
        for shape in chosen:
            small, large = (measure(shape, size, Path(folder)) for size in (10_000, 100_000))
            cells = [f"{large[stage]:.2f} ×{large[stage] / small[stage]:.0f}" if small[stage] else "" for stage in STAGES]
            print(f"| {shape.__doc__} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
