#!/usr/bin/env bash
# Usage: liveness-parity.sh MODULE...
#
# Compares the interval of every virtual register, value numbers and lanes included, with what llc
# prints for a corpus module just before coalescing.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need llc-22
need_dagmir
(($# > 0)) || die "name at least one module, such as corners-g.x86_64"

intervals() {
  sed -En '/^(Live intervals|%[0-9])/ { s/  weight:.*//; p }'
}

for module; do
  arch=$(arch_of "$module")
  bitcode=$(corpus_module "$module")
  llc_for "$arch" -stop-before=register-coalescer "$bitcode" -o "$scratch/in.mir"
  if ! llc_for "$arch" -passes='print<live-intervals>' "$scratch/in.mir" -o /dev/null 2>"$scratch/llvm"; then
    grep -q 'missing implicit register operand' "$scratch/llvm" || die "llc failed on $module"
    echo "$module: llc cannot read its own file"
    continue
  fi
  intervals <"$scratch/llvm" >"$scratch/expected"
  "$dagmir" liveness "$scratch/in.mir" | intervals >"$scratch/actual"
  diff "$scratch/expected" "$scratch/actual" | cut -c1-300 | head -10 || die "$module differs"
  count=$(grep -c '^%' "$scratch/actual") || die "$module has no intervals"
  echo "$module: $count intervals identical"
done
