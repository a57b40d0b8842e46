#!/usr/bin/env python3
"""Usage: regalloc.py [speed|scale|run]...

Measures allocation on Lua beside LLVM, on one thread. Build first: cargo build --release
  speed  the time for intervals and for allocation, and the spills and reloads, on each target
  scale  allocation of one function that is luaV_execute ten times over
  run    the x86-64 interpreter, allocated by each
DAGMIR_STAGES names a folder in which to keep the MIR from one run to the next.
"""

import json
import os
import re
import statistics
import sys
import tempfile
from pathlib import Path

from measure import DAGMIR, FEATURES, ROOT, RUNS, Run, llc, run, stage

INTERVAL_PASSES = ("Slot index numbering", "Live Interval Analysis")
ALLOCATION_PASSES = (
    *INTERVAL_PASSES,
    "Eliminate PHI nodes",
    "Two-Address instruction",
    "Register Coalescer",
    "Greedy Register Allocator",
    "Virtual Register Rewriter",
)


def our_time(command: str, arch: str, source: Path, output: Path) -> float:
    """The time of the pass, less the share of it in which the process was kept waiting."""
    one = run(DAGMIR, command, "--jobs=1", "--time-passes", f"--features={FEATURES[arch]}", source, "-o", output)
    return float(json.loads(one.report)[f"{command}_ns"]) / 1e9 * min(1, one.cpu / one.wall)


def pass_time(report: str, passes: tuple[str, ...]) -> float:
    """User and system time, which is the last column but one of llc's report."""
    rows = [line for line in report.splitlines() if any(name in line for name in passes)]
    return sum(float(re.findall(r"([\d.]+) \(", row)[-2]) for row in rows)


def greedy(arch: str, scratch: Path) -> tuple[Run, Path]:
    source, output = stage(arch, "detect-dead-lanes", scratch), scratch / "greedy.mir"
    flags = ["-start-before=detect-dead-lanes", "-stop-before=stack-slot-coloring", "-no-x86-call-frame-opt"]
    return llc(arch, *flags, "-time-passes", source, "-o", output), output


def accesses(path: Path) -> tuple[int, int]:
    spills = reloads = 0
    for function in path.read_text().split("\n---\n")[1:]:
        locals_ = function.partition("\nstack:")[2]
        slots = set(re.findall(r"id: (\d+),(?: name: '',)? type: spill-slot", locals_))
        spills += sum(slot in slots for slot in re.findall(r"into %stack\.(\d+)", function))
        reloads += sum(slot in slots for slot in re.findall(r"from %stack\.(\d+)", function))
    return spills, reloads


def compare(what: str, theirs: float, ours: float) -> None:
    print(f"{what}: LLVM {theirs * 1e3:.0f} ms, dagmir {ours * 1e3:.1f} ms, {theirs / ours:.1f} times as fast", flush=True)


def speed(scratch: Path) -> None:
    for arch in FEATURES:
        rounds, output = [], scratch / "ours"
        for _ in range(RUNS):
            theirs, allocated = greedy(arch, scratch)
            intervals = our_time("liveness", arch, stage(arch, "register-coalescer", scratch), output)
            allocation = our_time("regalloc", arch, stage(arch, "detect-dead-lanes", scratch), output)
            their_times = [pass_time(theirs.report, passes) for passes in (INTERVAL_PASSES, ALLOCATION_PASSES)]
            rounds.append((their_times[0], intervals, their_times[1], allocation))
        best = [min(times) for times in zip(*rounds, strict=True)]
        compare(f"{arch} intervals", *best[:2])
        compare(f"{arch} allocation", *best[2:])
        expected, actual = accesses(allocated), accesses(output)
        print(f"{arch} spills and reloads: LLVM {expected}, dagmir {actual}, {sum(actual) / sum(expected):.2f} times as many")


def repeated(function: str, times: int) -> str:
    """Each copy of the body goes on to the next where it would return. All share the arguments."""
    tables, _, body = function.removesuffix("...\n").removesuffix("...").partition("\nbody:             |\n")
    classes = dict(re.findall(r"id: (\d+), class: (\w+)", tables))
    arguments = dict(re.findall(r"reg: '(\$\w+)', virtual-reg: '(%\d+)'", tables))
    step = 1 + max(map(int, [*classes, *re.findall(r"bb\.(\d+)", body)]))
    bodies = []
    for copy in range(times):

        def renamed(found: re.Match[str], offset: int = copy * step) -> str:
            number = int(found[2]) + offset
            return f"{found[1]}{number}" + (f":{classes[found[2]]}" if found[1] == "%" and not found[3] else found[3])

        own = re.sub(r"(%|\bbb\.)(\d+)((?:\.\w+)?:\w+|\.sub\w+|)", renamed, body)
        if copy > 0:
            own = re.sub(r" +liveins: .*\n", "", own, count=1)
            for physical, virtual in arguments.items():
                own = own.replace(f"COPY {physical}", f"COPY {virtual}", 1)
        bodies.append(re.sub(r"RET 0.*", f"JMP_1 %bb.{(copy + 1) * step}", own) if copy + 1 < times else own)
    tables = re.sub(r"\nregisters:(\n  .*)*", "", tables)
    return f"{tables}\nbody: |\n{''.join(bodies)}...\n"


def scale(scratch: Path) -> None:
    documents = stage("x86_64", "detect-dead-lanes", scratch).read_text().split("\n---\n")
    function = next(document for document in documents if re.match(r"name: +luaV_execute\n", document))
    times = []
    for copies in (1, 10):
        source = scratch / "large.mir"
        source.write_text(f"{documents[0]}\n---\n{repeated(function, copies)}")
        times.append(min(our_time("regalloc", "x86_64", source, scratch / "ours") for _ in range(RUNS)))
    print(f"luaV_execute: {times[0] * 1e3:.1f} ms; ten times over: {times[1] * 1e3:.0f} ms, {times[1] / times[0]:.1f} times as long")


def interpreter(scratch: Path) -> None:
    ours = scratch / "ours.mir"
    run(DAGMIR, "regalloc", stage("x86_64", "detect-dead-lanes", scratch), "-o", ours)
    programs = [scratch / "by-llvm", scratch / "by-dagmir"]
    for allocated, program in zip([greedy("x86_64", scratch)[1], ours], programs, strict=True):
        llc("x86_64", "-start-before=stack-slot-coloring", "-filetype=obj", allocated, "-o", scratch / "lua.o")
        run("clang-22", scratch / "lua.o", "-lm", "-o", program)
    rounds = [[run(program, ROOT / "benches/workload.lua").cpu for program in programs] for _ in range(20 * RUNS)]
    ratio = statistics.median(mine / theirs for theirs, mine in rounds)
    print(f"the interpreter takes {ratio:.2f} times as long as greedy's")


def main() -> None:
    parts = {"speed": speed, "scale": scale, "run": interpreter}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(os.environ.get("DAGMIR_STAGES", scratch)))


if __name__ == "__main__":
    main()
