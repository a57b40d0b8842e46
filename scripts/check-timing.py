#!/usr/bin/env python3
"""Holds `dagmir timing` against llvm-mca-22 on the blocks of LLVM modules.

llc compiles each module twice: to MIR, which dagmir times, and to assembly, which llvm-mca times.
For each processor of the modules' targets, this prints how many blocks take the same number of
cycles in 100 iterations. It fails if that is under 95%.
"""

import argparse
import hashlib
import os
import random
import re
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
REQUIRED_SHARE = 0.95
TIMEOUT = 900


@dataclass(frozen=True)
class Target:
    name: str
    triple: str
    comment: str
    llc_flags: tuple[str, ...] = ()
    zero_registers: tuple[str, ...] = ()

    def cpus(self) -> list[str]:
        models = ROOT / "targets" / "src" / self.name / "timing"
        return sorted(model.stem for model in models.glob("*.timing"))


TARGETS = {
    "x86_64": Target("x86_64", "x86_64-linux-gnu", "#"),
    "aarch64": Target("aarch64", "aarch64-linux-gnu", "//", (), ("WZR", "XZR")),
    "riscv64": Target("riscv64", "riscv64-linux-gnu", "#", ("-mattr=+m,+a,+f,+d,+c",), ("X0",)),
    "thumbv7": Target("arm", "thumbv7-linux-gnueabihf", "@"),
}


@dataclass(frozen=True)
class Block:
    mir: Path
    function: str
    number: int
    assembly: str


def run(*command: object) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr[-2000:]}")
    return done


def compile_module(module: Path, flags: list[str], work: Path) -> tuple[Target, Path, Path]:
    """The module's target, MIR and assembly. They stay in `work`, under a digest."""
    triple = re.search(r'target triple = "(\w+)', run("opt-22", "-S", module).stdout)
    if triple is None or triple[1] not in TARGETS:
        sys.exit(f"{module}: its triple must start with one of {', '.join(TARGETS)}")
    target = TARGETS[triple[1]]
    digest = hashlib.sha256(module.read_bytes() + repr(flags).encode()).hexdigest()
    stem = f"{module.stem}-{digest[:8]}"
    mir, assembly = work / f"{stem}.mir", work / f"{stem}.s"
    if not assembly.exists():
        llc = ("llc-22", "-relocation-model=pic", *target.llc_flags, *flags, module, "-o")
        run(*llc, mir, "-stop-after=stack-frame-layout")
        run(*llc, assembly)
    return target, mir, assembly


def read_blocks(target: Target, mir: Path, assembly: Path) -> list[Block]:
    """The blocks that have instructions, but for those with inline assembly."""
    label = re.compile(rf"(?:\.LBB\d+_|{target.comment} %bb\.)(\d+):")
    lines: dict[tuple[str, int], list[str]] = defaultdict(list)
    inline = set()
    function, number = "", -1
    for line in assembly.read_text().splitlines():
        if start := re.search(r"-- Begin function (\S+)", line):
            function, number = start[1], -1
        elif found := label.match(line):
            number = int(found[1])
        elif line.startswith(".Lfunc_end"):
            number = -1
        elif line.strip() == f"{target.comment}APP":
            inline.add((function, number))
        elif number >= 0 and re.match(r"\t[a-z]", line):
            lines[function, number].append(line.split(f" {target.comment} ")[0].strip())
    return [Block(mir, *key, "\n".join(body)) for key, body in lines.items() if key not in inline]


def processor_seconds(*command: object) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(*command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def mca_command(target: Target, cpu: str, blocks: list[Block], work: Path) -> list[object]:
    regions = work / "regions.s"
    mark = f"{target.comment} LLVM-MCA-"
    regions.write_text("".join(f"{mark}BEGIN\n{block.assembly}\n{mark}END\n" for block in blocks))
    flags = ["-all-views=false", "-summary-view", "-skip-unsupported-instructions=lack-sched"]
    return ["llvm-mca-22", f"-mtriple={target.triple}", f"-mcpu={cpu}", *flags, regions]


def run_mca(target: Target, cpu: str, blocks: list[Block], work: Path) -> list[int]:
    report = run(*mca_command(target, cpu, blocks, work), "--iterations=100").stdout
    cycles = [int(number) for number in re.findall(r"Total Cycles: +(\d+)", report)]
    if len(cycles) != len(blocks):
        sys.exit(f"llvm-mca timed {len(cycles)} of {len(blocks)} blocks on {cpu}")
    return cycles


def dagmir_command(dagmir: Path, cpu: str, mir: Path) -> list[object]:
    return [dagmir, "timing", mir, "--cpu", cpu, "--timeline=0", "--jobs=1"]


def run_dagmir(dagmir: Path, cpu: str, mir: Path) -> dict[tuple[str, int], int]:
    """The cycles of each block, by its function and number."""
    report = run(*dagmir_command(dagmir, cpu, mir), "--iterations=100").stdout
    cycles: dict[tuple[str, int], int] = {}
    function = ""
    for heading in re.finditer(r"^(?:bb\.(\d+): (\d+) cycles|(\S+) on \S+$)", report, re.M):
        if heading[3]:
            function = heading[3]
        else:
            cycles[function, int(heading[1])] = int(heading[2])
    return cycles


def misleads_cache(target: Target, cpu: str, block: Block, work: Path) -> bool:
    """Whether an opcode comes with a zero register first, and later with another in its place."""
    if not target.zero_registers:
        return False
    source = work / "block.s"
    # A temporary label would have to be defined.
    source.write_text(block.assembly.replace(".L", "L") + "\n")
    listing = run("llvm-mc-22", f"-triple={target.triple}", f"-mcpu={cpu}", "-show-inst", source)
    first: dict[str, set[int]] = {}
    for instruction in listing.stdout.split("<MCInst #")[1:]:
        operands = enumerate(re.findall(r"<MCOperand \w+:(\w*)", instruction))
        zeroes = {position for position, name in operands if name in target.zero_registers}
        if first.setdefault(instruction.split()[0], zeroes) - zeroes:
            return True
    return False


def compare(args: argparse.Namespace, target: Target, cpu: str, blocks: list[Block]) -> bool:
    mirs = {block.mir for block in blocks}
    ours = {mir: run_dagmir(args.dagmir, cpu, mir) for mir in mirs}
    differing = []
    for block, expected in zip(blocks, run_mca(target, cpu, blocks, args.work), strict=True):
        found = ours[block.mir].get((block.function, block.number))
        if found != expected:
            differing.append((block, expected, found))
    share = 1 - len(differing) / len(blocks)
    others = [it for it in differing if not misleads_cache(target, cpu, it[0], args.work)]
    print(
        f"{cpu:12} {len(blocks) - len(differing):5} of {len(blocks)} blocks equal ({share:.2%}); "
        f"{len(differing) - len(others)} that differ mislead llvm-mca's descriptor cache",
        flush=True,
    )
    others.sort(key=lambda difference: len(difference[0].assembly))
    for block, expected, found in others[: args.show]:
        print(f"  {block.function} bb.{block.number}: llvm-mca {expected}, dagmir {found}")
        print("    " + block.assembly.replace("\n", "\n    "))
    return share >= REQUIRED_SHARE


def simulation_seconds(command: list[object], runs: int) -> float:
    """What 100 iterations cost beyond one, which leaves out start-up, reading and printing."""
    many, one = (
        min(processor_seconds(*command, f"--iterations={count}") for _ in range(runs))
        for count in (100, 1)
    )
    return many - one


def race(args: argparse.Namespace, target: Target, cpu: str, blocks: list[Block]) -> None:
    theirs = simulation_seconds(mca_command(target, cpu, blocks, args.work), args.runs)
    mirs = {block.mir for block in blocks}
    ours = sum(simulation_seconds(dagmir_command(args.dagmir, cpu, it), args.runs) for it in mirs)
    times = f"llvm-mca {theirs:.2f} s, dagmir {ours:.3f} s"
    print(f"{cpu:12} {len(blocks)} blocks: {times}, {theirs / ours:.1f}x", flush=True)


def main() -> int:
    built = ROOT / "target" / "debug" / "dagmir"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", type=Path, help=".bc or .ll files with a triple")
    parser.add_argument("--dagmir", type=Path, default=Path(os.environ.get("DAGMIR", built)))
    parser.add_argument("--cpu", action="append", help="only these processors")
    parser.add_argument("--llc", action="append", default=[], help="a flag: --llc=-mcpu=znver4")
    parser.add_argument("--blocks", type=int, default=3000, help="a sample of distinct blocks")
    parser.add_argument("--show", type=int, default=0, help="print this many other differences")
    parser.add_argument("--speed", action="store_true", help="compare speed, on all blocks")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many timings")
    parser.add_argument("--work", type=Path, help="keep llc's output in this folder")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        args.work = args.work or Path(scratch)
        args.work.mkdir(parents=True, exist_ok=True)
        found: dict[Target, list[Block]] = defaultdict(list)
        for module in args.modules:
            target, mir, assembly = compile_module(module, args.llc, args.work)
            found[target] += read_blocks(target, mir, assembly)
        results: list[bool] = []
        for target, blocks in found.items():
            # Blocks that differ only in their labels count once.
            distinct = list({re.sub(r"\.L\w+", "", it.assembly): it for it in blocks}.values())
            sample = random.Random(1).sample(distinct, min(args.blocks, len(distinct)))
            for cpu in filter(lambda cpu: not args.cpu or cpu in args.cpu, target.cpus()):
                if args.speed:
                    race(args, target, cpu, blocks)
                results.append(args.speed or compare(args, target, cpu, sample))
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
