#!/usr/bin/env python3
"""Usage: process.py

Times whole processes on Lua for x86-64, beside `llc-22 -run-pass=none` on its MIR. All write to
standard output, which is thrown away. Build first: cargo build --release --workspace
"""

import tempfile
from pathlib import Path

from measure import DAGMIR, ROOT, RUNS, Run, llc, lua, run, stage


def best(runs: list[Run]) -> Run:
    return min(runs, key=lambda one: one.wall)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mir, dags = stage("x86_64", "finalize-isel", Path(folder)), Path(folder, "lua.dag")
        run(DAGMIR, "capture", lua("x86_64"), "-o", dags, "--", "-relocation-model=pic")
        theirs = best([llc("x86_64", "-run-pass=none", mir, "-o", "-") for _ in range(RUNS)])
        print("| Process | One thread, ms | Times as fast | Peak memory, MB | Two threads, ms | Gain |")
        print("|---|--:|--:|--:|--:|--:|")
        print(f"| `llc-22 -run-pass=none` | {theirs.wall * 1e3:,.0f} | | {theirs.megabytes:.0f} | | |")
        for command, source in (("print", mir), ("emit", dags)):
            rounds = [[run(DAGMIR, command, source, f"--jobs={jobs}") for jobs in (1, 2)] for _ in range(20 * RUNS)]
            one, two = (best(list(runs)) for runs in zip(*rounds, strict=True))
            print(
                f"| `dagmir {command}` | {one.wall * 1e3:.0f} | **{theirs.wall / one.wall:.1f}** | {one.megabytes:.0f} "
                f"| {two.wall * 1e3:.0f} | **{one.wall / two.wall:.2f}** |"
            )
    small = best([run(DAGMIR, "emit", ROOT / "examples/sum.dag") for _ in range(5 * RUNS)])
    print(f"\n`dagmir emit examples/sum.dag` takes {small.wall * 1e3:.1f} ms.")


if __name__ == "__main__":
    main()
