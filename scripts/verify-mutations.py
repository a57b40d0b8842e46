#!/usr/bin/env python3
"""Usage: verify-mutations.py COUNT SEED FILE.mir...

Damages functions from the files at random, and asks both `dagmir verify` and llc's verifier about
each result. Lists the cases on which they disagree, and fails if those are more than 5%.
llc misses a read without a def if it is in the entry block. Such a case is asked again behind an
empty entry block, and is counted apart.
DAGMIR names the command under test (default: target/debug/dagmir).
"""

import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

DAGMIR = os.environ.get("DAGMIR", str(Path(__file__).parent.parent / "target/debug/dagmir"))
LLC = ["llc-22", "-run-pass=none", "-verify-machineinstrs", "-o", os.devnull]
# llc ends with a stack trace when it refuses a function, and naming its frames takes seconds.
ENVIRONMENT = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
VIRTUAL = r"%\d+\b"
PHYSICAL = r"\$(?!noreg)\w+"
OPCODE = r"(?<![\w$%.@&!:-])[A-Za-z]\w*[A-Z]\w*(?= |$)"

Lines = list[str]
Mutation = Callable[[random.Random, Lines], None]


def pick(rng: random.Random, lines: Lines, pattern: str = "") -> int:
    """The place of an instruction that matches. Raises IndexError if there is none."""
    is_instruction = re.compile(r" {4}(?!successors|liveins|;|DBG_)\S")
    return rng.choice(
        [at for at, line in enumerate(lines) if is_instruction.match(line) and re.search(pattern, line)]
    )


def rewrite(pattern: str, replacement: str) -> Mutation:
    """Rewrites one match. `{}` in the replacement is another match from the same function."""

    def mutate(rng: random.Random, lines: Lines) -> None:
        at, other = pick(rng, lines, pattern), pick(rng, lines, pattern)
        found = rng.choice(list(re.finditer(pattern, lines[at])))
        new = found.expand(replacement).format(rng.choice(list(re.finditer(pattern, lines[other])))[0])
        lines[at] = lines[at][: found.start()] + new + lines[at][found.end() :]

    return mutate


def delete(rng: random.Random, lines: Lines) -> None:
    del lines[pick(rng, lines)]


def repeat(rng: random.Random, lines: Lines) -> None:
    at = pick(rng, lines)
    lines.insert(at, lines[at])


def move(rng: random.Random, lines: Lines) -> None:
    line = lines.pop(pick(rng, lines))
    lines.insert(pick(rng, lines), line)


def swap(rng: random.Random, lines: Lines) -> None:
    at = pick(rng, lines)
    if not lines[at + 1].startswith("    "):
        raise IndexError
    lines[at : at + 2] = lines[at + 1], lines[at]


def unlist(key: str) -> Mutation:
    def mutate(rng: random.Random, lines: Lines) -> None:
        at = rng.choice([at for at, line in enumerate(lines) if line.startswith(f"    {key}: ")])
        items = lines[at].split(";")[0].split(": ", 1)[1].split(", ")
        items.remove(rng.choice(items))
        lines[at] = f"    {key}: {', '.join(items)}"

    return mutate


def change_class(rng: random.Random, lines: Lines) -> None:
    classes = re.findall(r"id: (\d+), class: (\w+)", "\n".join(lines))
    (number, old), (_, new) = rng.choice(classes), rng.choice(classes)
    named = re.compile(rf"(id: {number}, class: |%{number}:){old}\b")
    lines[:] = [named.sub(rf"\g<1>{new}", line) for line in lines]


MUTATIONS: dict[str, Mutation] = {
    "delete an instruction": delete,
    "repeat an instruction": repeat,
    "move an instruction": move,
    "swap two instructions": swap,
    "drop a successor": unlist("successors"),
    "drop a live-in": unlist("liveins"),
    "change a class": change_class,
    "change an opcode": rewrite(OPCODE, "{}"),
    "change a virtual use": rewrite(VIRTUAL + "(?!:)", "{}"),
    "change a physical register": rewrite(PHYSICAL, "{}"),
    "change a block": rewrite(r"%bb\.\d+", "{}"),
    "add a kill": rewrite(rf"(?<=[,A-Z]) ({VIRTUAL}|{PHYSICAL})", r" killed \1"),
    "add a dead": rewrite(r"^( +)(?=[%$r]\S.* = )", r"\1dead "),
    "drop an operand": rewrite(r", (?!debug-|!|align)[^,:()]+(?=,|$)", ""),
    "add an operand": rewrite(rf"(?<=,) (?:{VIRTUAL}|{PHYSICAL}|\d+)(?=,|$)", r"\g<0>,{}"),
    "a number for a register": rewrite(rf"(?<=,) (?:{VIRTUAL}|{PHYSICAL})(?=,|$)", " 1"),
    "a register for a number": rewrite(r"(?<=,) \d+(?=,|$)", " $noreg"),
}


def objection(command: list[str], path: Path) -> str | None:
    """The first complaint of a verifier, or None if it accepts the file."""
    result = subprocess.run(
        [*command, path], capture_output=True, text=True, timeout=120, check=False, env=ENVIRONMENT
    )
    if command[0] == DAGMIR and result.returncode not in (0, 1):
        sys.exit(f"dagmir crashed:\n{result.stderr}")
    complaint = re.search(r"Bad machine code: (.*) \*\*\*|error: (?:\S+:\d+:\d+: )?(.*)", result.stderr)
    if result.returncode == 0:
        return None
    return (complaint[1] or complaint[2]) if complaint else "a crash"


def is_hidden_in_entry(text: str, path: Path) -> bool:
    """Whether llc finds a read without a def, once the entry block is no longer the first."""
    path.write_text(re.sub(r"^body: +\|\n", r"\g<0>  bb.99999:\n", text, flags=re.MULTILINE))
    result = subprocess.run(
        [*LLC, path], capture_output=True, text=True, timeout=120, check=False, env=ENVIRONMENT
    )
    return "defs don't dominate all uses" in result.stderr


def mutant(rng: random.Random, functions: list[tuple[str, str]]) -> tuple[str, str]:
    """A kind of mutation, and a file that holds one function with it."""
    kind = rng.choice(list(MUTATIONS))
    for _ in range(1000):
        ir, text = rng.choice(functions)
        lines = re.sub(r" /\*.*?\*/", "", text).splitlines()
        before = lines.copy()
        try:
            MUTATIONS[kind](rng, lines)
        except IndexError:
            continue
        if lines != before:
            return kind, ir + "\n".join(lines) + "\n"
    sys.exit(f"no function lets me {kind}")


def main() -> int:
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    count, rng = int(sys.argv[1]), random.Random(int(sys.argv[2]))
    functions: list[tuple[str, str]] = []
    for path in map(Path, sys.argv[3:]):
        if objection(LLC, path):
            print(f"{path}: left out, as llc refuses it unchanged")
            continue
        ir, *documents = re.split(r"^(?=---$)", path.read_text(), flags=re.MULTILINE)
        functions += [(ir, document) for document in documents]
    refused, hidden, disagreements = 0, 0, Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "mutant.mir")
        for _ in range(count):
            kind, text = mutant(rng, functions)
            path.write_text(text)
            theirs, ours = objection(LLC, path), objection([DAGMIR, "verify"], path)
            refused += theirs is not None
            if ours and not theirs and is_hidden_in_entry(text, path):
                hidden += 1
            elif (theirs is None) != (ours is None):
                complaint = re.sub(r"[%$]\w+|bb\.\d+", "_", theirs or ours or "")
                disagreements[f"only {'llc' if theirs else 'dagmir'} refuses ({kind}): {complaint}"] += 1
    for case, times in disagreements.most_common():
        print(f"{times:4} {case}")
    agreed = count - disagreements.total()
    print(f"llc refuses {refused} of {count} mutations; the two agree on {agreed - hidden} as they are,")
    print(f"and on {agreed} once llc looks into the entry block")
    return 0 if agreed >= 0.95 * count else 1


if __name__ == "__main__":
    sys.exit(main())
