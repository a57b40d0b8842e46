#!/usr/bin/env bash
# Usage: parity.sh [MODULE...]
#
# Captures modules of the corpus, by default all, emits them, and compares the MIR with llc's.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/compare.sh
source "$root/scripts/compare.sh"

mapfile -t all < <("$root/scripts/corpus.sh" --list)
for module in "${@:-${all[@]}}"; do
  arch=$(arch_of "$module")
  mapfile -t flags < <(corpus_flags "$arch")
  bitcode=$(corpus_module "$module")
  compare "$module" "$arch" "$bitcode" "${flags[@]}"
done
conclude
((exempt == 0))
