#!/usr/bin/env bash
# Usage: all.sh [--agreement]
#
# Builds dagmir, and measures every figure of speed and size in the docs beside LLVM's. Run
# scripts/setup.sh first, and nothing else meanwhile. With the flag, it goes on to count how often
# dagmir agrees with LLVM, which takes about an hour more.
set -euo pipefail
cd "$(dirname "$0")/.."
export DAGMIR=$PWD/target/release/dagmir
cpus=(x86_64 aarch64 riscv64 thumbv7)

# show COMMAND...: its output under a heading.
show() {
  printf '\n## %s\n\n' "${*##*/corpus/}"
  "$@"
}

# check_timing PROGRAM...: on those programs for every processor.
check_timing() {
  local modules
  mapfile -t modules < <(for cpu in "${cpus[@]}"; do scripts/corpus.sh "${@/%/.$cpu}"; done)
  scripts/check-timing.py --dagmir "$DAGMIR" "${timing_flags[@]}" "${modules[@]}"
}

cargo build --release --workspace
show benches/emission.sh
show benches/scheduled-lua.sh
show benches/process.py
show benches/scale.py
show benches/growth.py
show benches/selection.sh
show benches/regalloc.py
timing_flags=(--speed)
show check_timing deflate-g
show benches/build.sh
[[ ${1-} == --agreement ]] || exit 0

timing_flags=()
show check_timing lua {deflate,inflate,crc32,corners,unwind}-g vectors stress{1..5}
show scripts/parity.sh
show scripts/rare-parity.sh
show scripts/fresh-parity.sh csmith 1 200
show scripts/fresh-parity.sh stress 1 500
show scripts/fresh-parity.sh c++ 1 136
show scripts/verify-agreement.sh 1000
show cargo test -p dagmir-llvm --test analyses -- --nocapture
