#!/usr/bin/env bash
# Usage: build.sh
#
# Times clean release builds: of the whole workspace, and of the library with one target.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/../scripts/common.sh"
cd "$root"
cargo fetch --quiet

# build CARGO-FLAG...
build() {
  local start=$SECONDS crates
  rm -rf "$scratch/target"
  crates=$(CARGO_TARGET_DIR=$scratch/target cargo build --release "$@" 2>&1 | grep -c '^ *Compiling')
  echo "cargo build --release $*: $((SECONDS - start)) s, $crates crates"
}

build --workspace
build --package dagmir --no-default-features --features x86_64
