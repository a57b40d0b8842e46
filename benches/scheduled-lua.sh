#!/usr/bin/env bash
# Usage: scheduled-lua.sh
#
# Builds the x86-64 Lua interpreter from LLVM's schedules and from dagmir's, and times both on
# workload.lua. They take turns, and each figure is the median of the rounds' ratios.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"
need llc-22 clang-22 ld.lld-22
need_dagmir

# build NAME EMIT-FLAG...
build() {
  "$dagmir" emit "${@:2}" "$scratch/lua.dag" | "$dagmir" compile - -o "$scratch/$1.o"
  link_for x86_64 "$scratch/$1" "$scratch/$1.o"
}

capture_module lua.x86_64 "$scratch/lua.dag"
build llvm
build source --reschedule
build pressure --reschedule --order pressure

TIMEFORMAT=%3U
rounds=$((20 * ${RUNS:-5} + 1))
for ((run = 0; run < rounds; run++)); do
  for name in llvm source pressure; do
    { time "$scratch/$name" "$root/benches/workload.lua"; } 2>>"$scratch/$name.times"
  done
done
for name in source pressure; do
  printf "%s order, as a share of the time with LLVM's: " $name
  paste "$scratch"/{"$name",llvm}.times | awk '{ printf "%.2f\n", $1 / $2 }' | sort -n | sed -n "$((rounds / 2 + 1))p"
done
