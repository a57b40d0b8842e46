#!/usr/bin/env bash
# Usage: mir-round-trip.sh MODULE|FILE.mir...
#
# Takes each corpus module's MIR from llc after selection and after allocation. dagmir has to verify
# it and print its bodies unchanged, and llc has to accept what dagmir prints. Of a MIR file,
# llc has to read the same as of what dagmir prints for it.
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

# What llc reads from a MIR file.
as_read() {
  limited llc-22 -emit-call-site-info -run-pass=none -x mir -o - <"$1"
}

for module; do
  if [[ $module == *.mir ]]; then
    "$dagmir" print "$module" -o "$scratch/ours.mir"
    as_read "$module" >"$scratch/expected.mir"
    as_read "$scratch/ours.mir" | diff "$scratch/expected.mir" - || die "llc reads $module differently"
    echo "$module: unchanged"
    continue
  fi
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
