#!/usr/bin/env bash
# Usage: run-allocated.sh lua|zlib|cases [ARCH...]
#        run-allocated.sh csmith FIRST-SEED LAST-SEED [ARCH...]
#        run-allocated.sh example
#
# Allocates a program's registers with dagmir, under its checker, has llc verify and finish the
# result, and runs it. The architectures are x86_64, aarch64 and riscv64.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need llc-22 clang-22 ld.lld-22
need_dagmir

# finish ARCH: from ssa.mir to a program.
finish() {
  local flags=()
  [[ $1 == riscv64 ]] && flags=(--features "+m,+a,+f,+d,+c")
  "$dagmir" regalloc --check "${flags[@]}" "$scratch/ssa.mir" -o "$scratch/allocated.mir" &&
    resume "$1" &&
    link_for "$1" "$scratch/program" "$scratch/program.o"
}

# resume ARCH: from allocated.mir to an object file. Some debug information makes llc eat memory.
resume() (
  ulimit -v 2000000
  llc_for "$1" -start-before=stack-slot-coloring -verify-machineinstrs -filetype=obj \
    "$scratch/allocated.mir" -o "$scratch/program.o"
)

# llvm_fails ARCH BITCODE: whether llc cannot finish its own allocation either.
llvm_fails() {
  llc_for "$1" -stop-before=stack-slot-coloring -no-x86-call-frame-opt "$2" -o "$scratch/allocated.mir" &&
    ! resume "$1" 2>/dev/null
}

# build ARCH BITCODE
build() {
  llc_for "$1" -stop-before=detect-dead-lanes -no-x86-call-frame-opt "$2" -o "$scratch/ssa.mir" &&
    finish "$1"
}

# expect ARCH NAME OUTPUT ARGUMENT...
expect() {
  local output
  output=$(run_on "$1" "$scratch/program" "${@:4}") || die "$2 failed on $1"
  [[ $output == "$3" ]] || die "$2 printed \`$output\` on $1, not \`$3\`"
  echo "$2 passed on $1"
}

run_lua() {
  for arch; do
    build "$arch" "$(corpus_module "lua.$arch")"
    for script in "$root"/tests/lua/*.lua; do
      expect "$arch" "${script##*/}" passed "$script"
    done
  done
}

run_zlib() {
  need llvm-link-22
  # Building this fetches the sources.
  corpus_module crc32-g.x86_64 >/dev/null
  local zlib=$corpus/sources/libz-sys/src/zlib expected
  local files=("$zlib"/{adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c "$root/tests/cases/zlib_main.c")
  limited clang-22 -w -I"$zlib" "${files[@]}" -o "$scratch/reference"
  expected=$(limited "$scratch/reference")
  for arch; do
    (cd "$scratch" && clang_for "$arch" -O3 -g -I"$zlib" -emit-llvm -c "${files[@]}")
    limited llvm-link-22 "$scratch"/*.bc -o "$scratch/zlib"
    build "$arch" "$scratch/zlib"
    expect "$arch" zlib "$expected"
  done
}

# Each program's output is in the file beside it.
run_cases() {
  for arch; do
    for source in "$root"/tests/regalloc/programs/*.c; do
      clang_for "$arch" -O2 -emit-llvm -c "$source" -o "$scratch/program.bc"
      build "$arch" "$scratch/program.bc"
      expect "$arch" "${source##*/}" "$(<"${source%.c}.out")"
    done
  done
}

# The seed also chooses the optimisation level, and whether there is debug information.
run_csmith() {
  need csmith
  local levels=(2 3 s 1) flags expected passed=0
  for ((seed = $1; seed <= $2; seed++)); do
    (cd "$scratch" && limited csmith --seed "$seed" --max-funcs 4 --max-block-depth 4 --output program.c)
    # External functions and variables keep the optimiser from reducing the program to its checksum.
    sed -i -E 's/^static //' "$scratch/program.c"
    limited clang-22 -w -fuse-ld=lld -I/usr/include/csmith "$scratch/program.c" -o "$scratch/reference"
    if ! expected=$(ulimit -t 1 && limited "$scratch/reference" 2>/dev/null); then
      echo "csmith $seed does not end, even unoptimised"
      continue
    fi
    flags=("-O${levels[seed % 4]}")
    ((seed % 5)) || flags+=(-g)
    for arch in "${@:3}"; do
      clang_for "$arch" "${flags[@]}" -I/usr/include/csmith -emit-llvm -c "$scratch/program.c" -o "$scratch/program.bc"
      if ! build "$arch" "$scratch/program.bc"; then
        llvm_fails "$arch" "$scratch/program.bc" || die "csmith $seed does not build on $arch"
        echo "csmith $seed is exempt, as llc fails on its own MIR for $arch"
        continue 2
      fi
      expect "$arch" "csmith $seed" "$expected"
    done
    passed=$((passed + 1))
  done
  ((passed > 0)) || die "no program ran"
  echo "$passed csmith programs passed"
}

# LLVM sees nothing of this program until its registers are allocated.
run_example() {
  cargo run --quiet --manifest-path "$root/Cargo.toml" --example selector >"$scratch/ssa.mir"
  finish x86_64
  expect x86_64 "the selector's program" $'1\n5\n14\n30'
}

all=(x86_64 aarch64 riscv64)
case ${1-}:$# in
  lua:1 | zlib:1 | cases:1) "run_$1" "${all[@]}" ;;
  csmith:3) run_csmith "$2" "$3" "${all[@]}" ;;
  lua:* | zlib:* | cases:* | csmith:[4-6] | example:1) "run_$1" "${@:2}" ;;
  *) die "expected lua, zlib, cases, csmith FIRST-SEED LAST-SEED, or example" ;;
esac
