#!/usr/bin/env bash
# Usage: fuzz.sh SECONDS [TARGET...]
#
# Fuzzes each reader and the builder for so long, and stops at the first panic, hang or runaway
# allocation. It needs cargo-fuzz, and no nightly Rust. What it learns stays in fuzz/corpus.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need cargo-fuzz
cd "$root"
seconds=${1:?expected a number of seconds}
shift
(($# > 0)) || set -- dag mir description rules table builder

# fuzz TARGET LIBFUZZER-ARGUMENT...
fuzz() {
  # Tracing comparisons makes a run five times as long.
  cargo fuzz run --sanitizer none --no-trace-compares --codegen-units 16 "$1" -- "${@:2}"
}

# split FILE START: one seed for each function, after the file's header.
split() {
  awk -v out="$seeds/$(md5sum <"$1" | cut -c-8)-" -v start="$2" '
    $0 ~ start && !/^--- \|/ { close(file); file = out NR; printf "%s", header >file }
    file { print >file; next }
    { header = header $0 "\n" }' "$1"
}

for target; do
  seeds=fuzz/corpus/$target
  mkdir -p "$seeds"
  case $target in
    dag) for file in tests/emit/*.dag examples/*.dag fuzz/*.dag; do split "$file" '^function'; done ;;
    mir) for file in tests/{mir,regalloc,select}/*.mir; do split "$file" '^---'; done ;;
    description) cp examples/tiny/{tiny.target,t2.timing} "$seeds" ;;
    rules) cp fuzz/seed.rules "$seeds" ;;
    table)
      mkdir -p fuzz/corpus/rules
      cp fuzz/seed.rules fuzz/corpus/rules
      DAGMIR_TABLES=$seeds fuzz rules -runs=0
      ;;
  esac
  fuzz "$target" "-max_total_time=$seconds" -max_len=8192 -len_control=0 -mutate_depth=2 \
    -timeout=10 -rss_limit_mb=2048 -malloc_limit_mb=512 -print_final_stats=1
done
