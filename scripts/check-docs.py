#!/usr/bin/env python3
"""Usage: check-docs.py

Runs the commands in the manual, holds what they print against what it shows, and follows its
links. Rust examples are doctests. Commands that need Cargo, install or measure are left to CI's own steps.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DAGMIR = Path(os.environ.get("DAGMIR", ROOT / "target/debug/dagmir")).resolve()
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
LEFT_OUT = ("apt ", "cargo ", "scripts/", "benches/")


def commands(text: str) -> Iterator[tuple[str, str]]:
    """Each with its expected output, in which a line `...` stands for any lines."""
    for kind, block in re.findall(r"^```(sh|console)\n(.*?)^```", text, re.M | re.S):
        if kind == "console":
            command, _, output = block.removeprefix("$ ").partition("\n")
            yield command, output
        else:
            yield from ((line, "...\n") for line in block.splitlines() if not line.startswith(LEFT_OUT))


def command_faults(text: str, folder: str) -> Iterator[str]:
    environment = os.environ | {"PATH": f"{DAGMIR.parent}{os.pathsep}{os.environ['PATH']}"}
    for command, expected in commands(text):
        line = ["timeout", "120", "bash", "-o", "pipefail", "-c", command]
        done = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
        pattern = ".*".join(map(re.escape, expected.split("...\n")))
        if done.returncode or not re.fullmatch(pattern, done.stdout, re.S):
            yield f"`{command}` gives status {done.returncode} and\n{done.stdout}{done.stderr}"


def link_faults(page: Path) -> Iterator[str]:
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else [""]
        if not target.exists() or anchor not in (re.sub(r"[^\w -]", "", it.lower()).replace(" ", "-") for it in headings):
            yield f"the link to {path}#{anchor} is dead"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name in ("examples", "targets"):
            Path(folder, name).symlink_to(ROOT / name)
        shutil.copy(ROOT / "tests/cases/generic.c", Path(folder, "program.c"))
        faults = [f"{page.name}: {fault}" for page in PAGES for fault in (*command_faults(page.read_text(), folder), *link_faults(page))]
    count = sum(len(list(commands(page.read_text()))) for page in PAGES)
    if faults or not count:
        sys.exit("\n".join(faults) or "the manual has no commands")
    print(f"{count} commands ran, and every link leads somewhere")


if __name__ == "__main__":
    main()
