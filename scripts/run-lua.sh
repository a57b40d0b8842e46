#!/usr/bin/env bash
# Usage: run-lua.sh [--reschedule] [ARCH...]
#
# Emits the Lua interpreter with dagmir, has llc verify the MIR and finish it, and runs the
# scripts in tests/lua on the result. The architectures are x86_64, aarch64 and riscv64.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
need llc-22 clang-22 ld.lld-22
need_dagmir

emit_flags=()
if [[ ${1-} == --reschedule ]]; then
  emit_flags=(--reschedule)
  shift
fi
(($# > 0)) || set -- x86_64 aarch64 riscv64

for arch; do
  capture_module "lua.$arch" "$scratch/lua.dag"
  "$dagmir" emit "${emit_flags[@]}" "$scratch/lua.dag" -o "$scratch/lua.mir"
  llc_for "$arch" "-start-after=$(selection_pass "$arch")" -verify-machineinstrs -filetype=obj \
    "$scratch/lua.mir" -o "$scratch/lua.o"
  link_for "$arch" "$scratch/lua" "$scratch/lua.o"
  for script in "$root"/tests/lua/*.lua; do
    # A script's last act is to print this, so one that stops early does not pass.
    output=$(run_on "$arch" "$scratch/lua" "$script") || die "${script##*/} failed on $arch"
    [[ $output == passed ]] || die "${script##*/} printed \`$output\` on $arch"
    echo "lua.$arch: ${script##*/} passed"
  done
done
