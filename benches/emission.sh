#!/usr/bin/env bash
# Usage: emission.sh [MODULE...]
#
# Times emission and scheduling on one thread, beside LLVM's, and prints a table. Each figure is
# the best of several runs, in which the two take turns. Build first:
#   cargo build --release --workspace
set -euo pipefail
export DAGMIR=${DAGMIR:-$(dirname "$0")/../target/release/dagmir}
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"
need_dagmir
runs=${RUNS:-21}
(($# > 0)) || set -- lua.{x86_64,aarch64,riscv64,thumbv7} lua-g.x86_64 libclc.amdgcn

# best FILE PASS: the least time that the file's lines of JSON give for it, in nanoseconds.
best() {
  grep -oP "\"$2_ns\": ?\K\d+" "$1" | sort -n | sed -n 1p
}

# columns THEIRS OURS: both times, and their ratio.
columns() {
  awk -v theirs="$1" -v ours="$2" \
    'BEGIN { printf " %.1f | %.1f | **%.1f** |", theirs / 1e6, ours / 1e6, theirs / ours }'
}

echo "| Module | LLVM emits, ms | dagmir, ms | Ratio | LLVM schedules, ms | dagmir, ms | Ratio | Emitting that, ms |"
echo "|---|--:|--:|--:|--:|--:|--:|--:|"
for module; do
  mapfile -t flags < <(corpus_flags "$(arch_of "$module")")
  bitcode=$(corpus_module "$module")
  capture_module "$module" "$scratch/in.dag"
  rm -f "$scratch"/*.json
  emit=("$dagmir" emit "$scratch/in.dag" --jobs 1 --time-passes -o /dev/null)
  for ((run = 0; run < runs; run++)); do
    limited "$dagmir-llvm" clock "$bitcode" "${flags[@]}" >>"$scratch/llvm.json"
    "${emit[@]}" 2>>"$scratch/emit.json"
    "${emit[@]}" --reschedule 2>>"$scratch/schedule.json"
  done
  printf '| %s |' "$module"
  for pass in emit schedule; do
    columns "$(best "$scratch/llvm.json" $pass)" "$(best "$scratch/$pass.json" $pass)"
  done
  awk -v ours="$(best "$scratch/schedule.json" emit)" 'BEGIN { printf " %.1f |\n", ours / 1e6 }'
done
