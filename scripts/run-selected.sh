#!/usr/bin/env bash
# Usage: run-selected.sh lua | zlib | cases | csmith FIRST-SEED COUNT
#
# Has dagmir select the RISC-V generic MIR of a C program, has llc verify and finish that, and
# runs the result. Lua runs the scripts in tests/lua. The others must print what they print when
# llc alone compiles them. A csmith program that LLVM itself gets wrong is listed, and not counted.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/selection.sh
source "$root/scripts/selection.sh"
need llc-22 clang-22 ld.lld-22 qemu-riscv64
need_dagmir
dagmir=$(realpath "$dagmir")
cd "$scratch"

bitcode() {
  clang_for riscv64 -march=rv64gc -emit-llvm -c "${@:2}" -o "$1.bc"
}

# select_module NAME: from NAME.mir to NAME.o.
select_module() {
  "$dagmir" select "$1.mir" -o selected.mir
  body_lines selected.mir >body.txt
  [[ -s body.txt ]] || die "$1: there are no instructions"
  ! grep -m 5 -E '(^ +|= ([a-z]+ )*)G_[A-Z]' body.txt || die "$1: generic instructions are left"
  finish_selected selected.mir "$1.o"
}

# output_of SECONDS OBJECT...: what the program prints.
output_of() {
  link_for riscv64 program "${@:2}"
  timeout "$1" qemu-riscv64 ./program
}

# compare NAME...: these modules make one program.
compare() {
  local name
  for name; do
    llc_for riscv64 -O0 -filetype=obj "$name.bc" -o "$name.reference.o"
    generic_mir "$name.bc" "$name.mir"
    select_module "$name"
  done
  output_of 300 "${@/%/.reference.o}" >expected.txt
  output_of 300 "${@/%/.o}" >found.txt
  [[ -s expected.txt ]] || die "$1 prints nothing"
  cmp expected.txt found.txt || die "$1 prints something else"
}

lua() {
  local script
  generic_mir "$(corpus_module lua.riscv64)" lua.mir
  select_module lua
  link_for riscv64 lua lua.o
  for script in "$root"/tests/lua/*.lua; do
    [[ $(run_on riscv64 ./lua "$script") == passed ]] || die "${script##*/} failed"
    echo "lua: ${script##*/} passed"
  done
}

zlib() {
  local sources=$corpus/sources/libz-sys/src/zlib file names=()
  corpus_module crc32-g.riscv64 >/dev/null
  for file in "$root/tests/cases/zlib_whole.c" "$sources"/*.c; do
    names+=("$(basename "$file" .c)")
    bitcode "${names[-1]}" -O2 -g -DHAVE_UNISTD_H "-I$sources" "$file"
  done
  compare "${names[@]}"
  echo "zlib: ${#names[@]} modules passed"
}

cases() {
  local flags
  for flags in -O0 -O2 '-Os -g' '-O2 -march=rv64gc_zba_zbb_zbs'; do
    # shellcheck disable=SC2086
    bitcode generic -fno-math-errno $flags "$root/tests/cases/generic.c"
    compare generic
    echo "generic.c $flags: passed"
  done
}

# check_csmith SEED: sets `exempt` to the reason, if there is one.
check_csmith() {
  local levels=(2 1 3 s 0) expected floats=--no-float
  (($1 % 4)) || floats=--float
  limited csmith --seed "$1" --max-funcs 4 --max-block-depth 4 $floats --output random.c
  bitcode random "-O${levels[$1 % 5]}" -I/usr/include/csmith -Wno-incompatible-pointer-types random.c ||
    { exempt='Clang refuses it'; return 0; }
  llc_for riscv64 -O0 -filetype=obj random.bc -o reference.o
  expected=$(output_of 5 reference.o) || { exempt='it runs too long'; return 0; }
  generic_mir random.bc random.mir 2>/dev/null || { exempt='GlobalISel gives up on it'; return 0; }
  select_module random
  [[ $(output_of 60 random.o) != "$expected" ]] || return 0
  llc_for riscv64 -global-isel -start-before=instruction-select -filetype=obj random.mir -o llvm.o
  [[ $(output_of 60 llvm.o) != "$expected" ]] || die "csmith $1 prints something else"
  exempt="LLVM's own selection of it is wrong too"
}

csmith_programs() {
  local seed passed=0 exempt
  need csmith
  for ((seed = $1; passed < $2; seed++)); do
    ((seed - $1 < 2 * $2 + 10)) || die "too many programs are exempt"
    exempt=
    check_csmith "$seed"
    [[ -n $exempt ]] || passed=$((passed + 1))
    echo "csmith $seed: ${exempt:+exempt, as }${exempt:-passed}"
  done
  echo "csmith: $passed programs passed"
}

case "${1-} $#" in
  'lua 1' | 'zlib 1' | 'cases 1') "$1" ;;
  'csmith 3') csmith_programs "$2" "$3" ;;
  *) die "usage: run-selected.sh lua | zlib | cases | csmith FIRST-SEED COUNT" ;;
esac
