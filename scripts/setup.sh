#!/usr/bin/env bash
# Installs the Debian packages that capture and the checks against LLVM need. Run it as root.
set -euo pipefail

packages=(
  llvm-22 llvm-22-dev g++ zlib1g-dev libzstd-dev # capture
  clang-22 lld-22 libclc-22 csmith libcsmith-dev # programs to check
  binutils-aarch64-linux-gnu binutils-riscv64-linux-gnu
  qemu-user gdb chromium shellcheck clang-tidy-22
)
command -v npm >/dev/null || packages+=(npm)
for arch in arm64 armhf riscv64; do
  packages+=("libc6-dev-$arch-cross" "libgcc-12-dev-$arch-cross" "libstdc++-12-dev-$arch-cross")
done

if ! dpkg --status "${packages[@]}" &>/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"
fi
