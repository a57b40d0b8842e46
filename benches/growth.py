#!/usr/bin/env python3
"""Usage: growth.py [SHAPE...]

Takes shapes that are hard on liveness through `regalloc`, `regalloc --check` and `liveness`, at sizes
200, 2,000 and 20,000. A cell has the processor seconds of the whole command at the last size, and the
larger of the two factors by which they grew: 10 is linear. Build first: cargo build --release
"""

import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import DAGMIR, RUNS, run

Lines = Iterator[str]
Shape = Callable[[int], Lines]
MACHINE: list[Shape] = []
GRAPHS: list[Shape] = []
CALL = "CALL64pcrel32 &g, csr_64, implicit $rsp, implicit $ssp"


def listed(shapes: list[Shape]) -> Callable[[Shape], None]:
    return shapes.append


def loads(count: int) -> Lines:
    for n in range(count):
        yield f"%v{n}:gr64 = MOV64rm %p, 1, $noreg, {8 * n}, $noreg"


def store(value: str) -> str:
    return f"MOV64mr %p, 1, $noreg, 0, $noreg, {value}"


def branch(block: int) -> str:
    return f"TEST64rr %p, %p, implicit-def $eflags\nJCC_1 %bb.{block}, 4, implicit $eflags"


def diamond(n: int, head: str, side: str) -> str:
    return f"bb.{2 * n + 1}:\n{head}\n{branch(2 * n + 3)}\nbb.{2 * n + 2}:\n{side}"


@listed(MACHINE)
def live_oneblock(size: int) -> Lines:
    """n values in one block"""
    yield from loads(size)
    yield from (store(f"%v{n % size}") for n in range(2 * size))


@listed(MACHINE)
def live_calls(size: int) -> Lines:
    """n values across n calls"""
    yield from loads(size)
    yield from (f"{CALL}\n{store(f'%v{n}')}" for n in range(size))


@listed(MACHINE)
def live_blocks(size: int) -> Lines:
    """n values across n blocks"""
    yield from loads(size)
    yield from (f"bb.{n + 1}:\n{store(f'%v{n}')}" for n in range(size))


@listed(MACHINE)
def live_diamonds(size: int) -> Lines:
    """n values across n branches"""
    yield from loads(size)
    yield from (diamond(n, "", store(f"%v{n}")) for n in range(size))
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def live_loops(size: int) -> Lines:
    """n values across n loops"""
    yield from loads(size)
    yield from (diamond(n, "", f"{store(f'%v{n}')}\nJMP_1 %bb.{2 * n + 1}") for n in range(size))
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def live30_diamonds(size: int) -> Lines:
    """30 values across n branches, with calls"""
    yield from loads(30)
    yield from (diamond(n, "", store(f"%v{7 * n % 30}") + f"\n{CALL}" * (n % 5 == 0)) for n in range(size))
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def nest(size: int) -> Lines:
    """Loops n deep"""
    yield from (f"bb.{n + 1}:\n{store('%p')}" for n in range(size))
    yield from (f"bb.{size + 1 + n}:\n{branch(size - n)}" for n in range(size))
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def nest_phi(size: int) -> Lines:
    """The same, each with a counter"""
    for n in range(size):
        yield f"bb.{n + 1}:\n%c{n}:gr64 = PHI %p, %bb.{n}, %d{n}, %bb.{2 * size - n}"
    for n in reversed(range(size)):
        yield f"bb.{2 * size - n}:\n%d{n}:gr64 = DEC64r %c{n}, implicit-def $eflags"
        yield f"JCC_1 %bb.{n + 1}, 4, implicit $eflags"
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def irreducible(size: int) -> Lines:
    """20 values across n random branches"""
    chance = random.Random(1)
    yield from loads(20)
    yield from (f"bb.{n + 1}:\n{store(f'%v{n % 20}')}\n{branch(chance.randint(1, size))}" for n in range(size))
    yield f"bb.{size + 1}:"


@listed(MACHINE)
def ladder(size: int) -> Lines:
    """A ladder that is entered at both ends"""
    yield branch(size)
    yield from (f"bb.{n + 1}:\n{branch(max(1, n))}" for n in range(size))
    yield f"bb.{size + 1}:"


@listed(MACHINE)
def backedges(size: int) -> Lines:
    """A loop with n back edges"""
    yield from (f"bb.{n + 1}:\n{store('%p')}\n{branch(1)}" for n in range(size))
    yield f"bb.{size + 1}:"


@listed(MACHINE)
def phis(size: int) -> Lines:
    """n PHIs that rotate"""
    yield from loads(size)
    yield "bb.1:"
    yield from (f"%c{n}:gr64 = PHI %v{n}, %bb.0, %c{(n + 1) % size}, %bb.1" for n in range(size))
    yield f"{branch(1)}\nbb.2:"
    yield from (store(f"%c{n}") for n in range(size))


@listed(MACHINE)
def phi_wide(size: int) -> Lines:
    """A PHI with n inputs"""
    yield from (f"bb.{n + 1}:\n{load}\n{branch(size + 2)}" for n, load in enumerate(loads(size)))
    inputs = ", ".join(f"%v{n}, %bb.{n + 1}" for n in range(size))
    yield f"bb.{size + 1}:\nbb.{size + 2}:\n%c:gr64 = PHI {inputs}, %p, %bb.{size + 1}\n{store('%c')}"


@listed(MACHINE)
def phi_chain(size: int) -> Lines:
    """A chain of n PHIs, with calls"""
    yield "%c0:gr64 = MOV64ri 1"
    for n in range(size):
        phi = f"%c{n}:gr64 = PHI %c{n - 1}, %bb.{2 * n - 1}, %d{n - 1}, %bb.{2 * n}" if n else ""
        yield diamond(n, phi, f"%d{n}:gr64 = INC64r %c{n}, implicit-def dead $eflags" + f"\n{CALL}" * (n % 3 == 0))
    yield f"bb.{2 * size + 1}:"


@listed(MACHINE)
def slots(size: int) -> Lines:
    """n stack objects"""
    yield from (f"MOV64mr %stack.{n}, 1, $noreg, 0, $noreg, %p" for n in range(size))


def select(n: int, flags: str, first: str, second: str) -> str:
    return f"g{n}: ch, glue = CopyToReg $eflags, {flags}\nc{n}: i64 = CMOV64rr {first}, {second}, 4, g{n}:1"


def sums(size: int) -> Lines:
    yield from (f"a{n}: i64, i32 = ADD64ri32 p, {n}" for n in range(size))


def chained(size: int, chain: str) -> Lines:
    yield from (select(n, f"a{n}:1", f"c{n - 1}" if n else "p", f"a{(n + 1) % size}") for n in range(size))
    yield f"r: ch, glue = CopyToReg {chain}, $rax, c{size - 1}"


def stored(size: int) -> Lines:
    yield from (f"s{n}: ch = MOV64mr p, 1, $noreg, {8 * n}, $noreg, c{n}" for n in range(size))
    yield "all: ch = TokenFactor " + ", ".join(f"s{n}" for n in range(size))
    yield "r: ch, glue = CopyToReg all, $rax, p"


@listed(GRAPHS)
def flags(size: int) -> Lines:
    """A DAG: a chain of n selects on the flags of sums"""
    yield from sums(size)
    yield from chained(size, "e")


@listed(GRAPHS)
def flags_mem(size: int) -> Lines:
    """The same, with sums that load"""
    for n in range(size):
        yield f"a{n}: i64, i32, ch = ADD64rm p, p, 1, $noreg, {n}, $noreg, " + (f"a{n - 1}:2" if n else "e")
    yield from chained(size, f"a{size - 1}:2")


@listed(GRAPHS)
def flags_indep(size: int) -> Lines:
    """The same, with independent selects"""
    yield from sums(size)
    yield from (select(n, f"a{n}:1", "p", f"a{(n + 1) % size}") for n in range(size))
    yield from stored(size)


@listed(GRAPHS)
def flags_wide(size: int) -> Lines:
    """A DAG: n selects on one test"""
    yield "f: i32 = TEST64rr p, p"
    yield from sums(size)
    yield from (select(n, "f", "p", f"a{n}") for n in range(size))
    yield from stored(size)


@listed(GRAPHS)
def divs(size: int) -> Lines:
    """A DAG: the least of n quotients"""
    yield from (f"k{n}: i64 = G_CONSTANT {n + 3}\nq{n}: i64 = G_SDIV p, k{n}" for n in range(size))
    for n in range(size):
        yield f"z{n}: i1 = G_ICMP intpred(slt), q{n}, p\nc{n}: i64 = G_SELECT z{n}, {f'c{n - 1}' if n else 'p'}, q{n}"
    yield f"r: ch, glue = CopyToReg e, $rax, c{size - 1}"


def write(shape: Shape, size: int, folder: Path) -> Path:
    body = "\n".join(shape(size))
    if shape in GRAPHS:
        path = folder / f"{size}.dag"
        head = "dagmir 1\ntarget x86_64\nfunction @f {\nregisters %p:gr64\nlive-in $rdi as %p\nbb.0:"
        path.write_text(f"{head}\np: i64 = CopyFromReg %p\ne: ch = EntryToken\n{body}\nend: ch = RET 0, $rax, r, r:1\n}}")
        return path
    path = folder / f"{size}.mir"
    stack = ", ".join(f"{{ id: {n}, size: 8 }}" for n in range(body.count("%stack.")))
    lines = f"bb.0:\nliveins: $rdi\n%p:gr64 = COPY $rdi\n{body}\nRET 0".replace("\n", "\n  ")
    path.write_text(f"# target: x86_64\n---\nname: f\ntracksRegLiveness: true\nstack: [{stack}]\nbody: |\n  {lines}\n")
    return path


def cell(command: str, paths: list[Path]) -> str:
    small, middle, large = (min(run(DAGMIR, *command.split(), "--jobs=1", path).cpu for _ in range(RUNS)) for path in paths)
    return f"{large:.2f} ×{max(middle / small, large / middle):.0f}"


def main() -> None:
    shapes, commands = MACHINE + GRAPHS, ["regalloc", "regalloc --check", "liveness"]
    chosen = [shape for shape in shapes if shape.__name__ in sys.argv[1:] or not sys.argv[1:]]
    if len(chosen) < len(sys.argv[1:]):
        sys.exit(f"{__doc__}\nThe shapes are {', '.join(shape.__name__ for shape in shapes)}.")
    print("| Shape | " + " | ".join(f"`{command}`" for command in commands) + " |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for shape in chosen:
            paths = [write(shape, size, Path(folder)) for size in (200, 2_000, 20_000)]
            print(f"| {shape.__doc__} | " + " | ".join(cell(command, paths) for command in commands) + " |", flush=True)


if __name__ == "__main__":
    main()
