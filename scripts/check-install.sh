#!/usr/bin/env bash
# Usage: check-install.sh
#
# Installs the committed dagmir as its users do, outside the checkout: from Git, and from the crates
# that `cargo package` makes, with one target as a library too. Only capture may ask for LLVM.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
export CARGO_TARGET_DIR=$scratch/target
cd "$scratch"
git clone --quiet "$root" source

DAGMIR_LLVM_CONFIG=false cargo install --quiet --debug --locked --root from-git --git "file://$scratch/source" dagmir
PATH=/nonexistent from-git/bin/dagmir emit source/examples/sum.dag >expected.mir
cargo install --quiet --debug --locked --root from-git --git "file://$scratch/source" dagmir-llvm
from-git/bin/dagmir capture source/tests/cases/runtime.ll -- -mtriple=x86_64-linux-gnu | from-git/bin/dagmir verify -
echo "dagmir and dagmir-llvm install from Git"

(cd source && cargo package --quiet --workspace --no-verify --exclude dagmir-example-tiny)
mkdir -p crates .cargo
echo '[patch.crates-io]' >.cargo/config.toml
for crate in target/package/*.crate; do
  (($(stat --format=%s "$crate") < 10000000)) || die "$crate is too large for the registry"
  tar --extract --gzip --file "$crate" --directory crates
  name=$(basename "$crate" .crate)
  echo "${name%-*} = { path = \"crates/$name\" }" >>.cargo/config.toml
done
du --apparent-size --human-readable target/package/*.crate
DAGMIR_LLVM_CONFIG=false cargo install --quiet --debug --root from-crates --path crates/dagmir-[0-9]*
from-crates/bin/dagmir emit source/examples/sum.dag | cmp - expected.mir
echo "dagmir installs from its crates"

cargo new --quiet --vcs none user
echo 'dagmir = { version = "*", default-features = false, features = ["riscv64"] }' >>user/Cargo.toml
echo 'fn main() { print!("{:?}", dagmir::riscv64::target()) }' >user/src/main.rs
[[ $(cargo run --quiet --manifest-path user/Cargo.toml) == *riscv64* ]] || die "the library does not run"
if cargo tree --manifest-path user/Cargo.toml --edges features | grep -E 'clap|rayon|indicatif|insta|x86_64|aarch64|"arm"|amdgcn'; then
  die "one target brings these in"
fi
echo "one target needs no other, and nothing of the command"
