#!/usr/bin/env bash
# Usage: selection.sh [MODULE...]
#
# Times the selection of RISC-V generic MIR on one thread, beside LLVM's InstructionSelect, and
# counts the instructions of each, after selection and in the object file. Each time is the best
# of several runs, in which the two take turns. LLVM's is processor time and dagmir's is by the
# clock, so a busy machine counts against dagmir. Build first:
#   cargo build --release
set -euo pipefail
export DAGMIR=${DAGMIR:-$(dirname "$0")/../target/release/dagmir}
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"
# shellcheck source=scripts/selection.sh
source "$root/scripts/selection.sh"
need llc-22 llvm-objdump-22
need_dagmir
runs=${RUNS:-5}
(($# > 0)) || set -- {lua,deflate-g,inflate-g}.riscv64

# Milliseconds of user and system time. They stand last but one in the report's line.
time_llvm() {
  llc_for riscv64 -global-isel -run-pass=instruction-select -time-passes "$scratch/generic.mir" \
    -o "$scratch/llvm.mir" 2>&1 | sed -E 's/\([^)]*\)//g' |
    awk '$NF == "InstructionSelect" { print $(NF - 2) * 1000 }'
}

time_dagmir() {
  "$dagmir" select "$scratch/generic.mir" --jobs 1 --time-passes -o "$scratch/ours.mir" 2>&1 |
    grep -oP '"select_ns": \K\d+' | awk '{ print $1 / 1e6 }'
}

selected_count() {
  body_lines "$1" | grep -cv '^ *DBG_'
}

final_count() {
  finish_selected "$1" "$scratch/module.o"
  llvm-objdump-22 --disassemble "$scratch/module.o" | grep -cE '^ +[0-9a-f]+:'
}

# columns FORMAT THEIRS OURS: both, and the share that ours is of theirs.
columns() {
  awk "BEGIN { printf \" $1 | $1 | **%.2f** |\", $2, $3, $3 / $2 }"
}

echo "| Module | LLVM, ms | dagmir | Ratio | LLVM's instructions | dagmir's | Ratio | In LLVM's object | In dagmir's | Ratio |"
echo "|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
for module; do
  generic_mir "$(corpus_module "$module")" "$scratch/generic.mir"
  rm -f "$scratch"/*.times
  for ((run = 0; run < runs; run++)); do
    time_llvm >>"$scratch/llvm.times"
    time_dagmir >>"$scratch/ours.times"
  done
  printf '| %s |' "$module"
  columns %.1f "$(sort -g "$scratch/llvm.times" | sed -n 1p)" "$(sort -g "$scratch/ours.times" | sed -n 1p)"
  columns %d "$(selected_count "$scratch/llvm.mir")" "$(selected_count "$scratch/ours.mir")"
  columns %d "$(final_count "$scratch/llvm.mir")" "$(final_count "$scratch/ours.mir")"
  echo
done
