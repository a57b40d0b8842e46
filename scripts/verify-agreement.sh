#!/usr/bin/env bash
# Usage: verify-agreement.sh COUNT [SEED]
#
# Runs verify-mutations.py on the small corpus modules, after selection and after allocation.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need llc-22 python3
need_dagmir
(($# > 0)) || die "say how many mutations to try"

for module in {stress1,stress2,vectors,corners-g,unwind-g}.{x86_64,aarch64,riscv64,thumbv7}; do
  arch=$(arch_of "$module")
  bitcode=$(corpus_module "$module")
  llc_for "$arch" "-stop-after=$(selection_pass "$arch")" "$bitcode" -o "$scratch/selected-$module.mir"
  llc_for "$arch" -stop-before=stack-slot-coloring "$bitcode" -o "$scratch/allocated-$module.mir"
done
DAGMIR=$dagmir "$root/scripts/verify-mutations.py" "$1" "${2-1}" "$scratch"/*.mir
