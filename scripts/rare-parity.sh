#!/usr/bin/env bash
# Usage: rare-parity.sh [FILE...]
#
# Compares dagmir's MIR with llc's on hand-written IR, by default all of tests/cases/rare. A file
# is checked once for each of its lines of the form `; llc: TRIPLE FLAG...`.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/compare.sh
source "$root/scripts/compare.sh"

all=("$root"/tests/cases/rare/*.ll)
for file in "${@:-${all[@]}}"; do
  mapfile -t runs < <(sed -n 's/^; llc: //p' "$file")
  ((${#runs[@]} > 0)) || die "$file has no \`; llc:\` line"
  for run in "${runs[@]}"; do
    read -ra words <<<"$run"
    compare "$(basename "$file" .ll).${words[0]}" "${words[0]}" "$file" \
      "-mtriple=${words[0]}" "${words[@]:1}"
  done
done
conclude
((exempt == 0))
