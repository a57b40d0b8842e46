#!/usr/bin/env bash
# Usage: mir-round-trip.sh MODULE...
#
# Takes each corpus module's MIR from llc after selection and after allocation. dagmir has to verify
# it and print its bodies unchanged, and llc has to accept what dagmir prints.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need llc-22
need_dagmir
(($# > 0)) || die "name at least one module, such as corners-g.x86_64"

# The lines of all bodies, without comments.
bodies() {
  sed -En '/^body:/,/^\.\.\./ { s# /\*[^*]*\*/##g; s/; %bb.*//; s/ +$//; /^ *(;|$)/d; p }' "$1"
}

for module; do
  arch=$(arch_of "$module")
  bitcode=$(corpus_module "$module")
  flags=()
  case $arch in
    riscv64) flags=(--features "+m,+a,+f,+d,+c") ;;
    amdgcn) flags=(--cpu gfx900) ;;
  esac
  for stage in "$(selection_pass "$arch")" stack-slot-coloring; do
    llc_for "$arch" "-stop-after=$stage" "$bitcode" -o "$scratch/llvm.mir"
    "$dagmir" verify "${flags[@]}" "$scratch/llvm.mir"
    "$dagmir" print "${flags[@]}" "$scratch/llvm.mir" -o "$scratch/ours.mir"
    diff <(bodies "$scratch/llvm.mir") <(bodies "$scratch/ours.mir") | head -5 || die "$module differs after $stage"
    if llc_for "$arch" -run-pass=none "$scratch/llvm.mir" -o "$scratch/expected.mir" 2>/dev/null; then
      # What llc makes of the two files shows the tables and the carried keys as well.
      llc_for "$arch" -run-pass=none "$scratch/ours.mir" -o "$scratch/actual.mir"
      diff -I ModuleID "$scratch/expected.mir" "$scratch/actual.mir" | head -5 || die "llc reads $module differently after $stage"
      echo "$module: unchanged after $stage"
    else
      echo "$module: unchanged after $stage; llc cannot read its own file"
    fi
  done
done
