#!/usr/bin/env bash
# Usage: fresh-parity.sh csmith|stress|c++ FIRST-SEED LAST-SEED
#
# Compares dagmir's MIR with llc's on programs beyond the corpus. The seed chooses the program,
# the processor, the optimisation level, and whether there is debug information.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
# shellcheck source=scripts/compare.sh
source "$root/scripts/compare.sh"

# The architecture, clang's flags, and the flags that tell llc the same. Their number is odd, so
# that each processor meets each of the eight mixes of level and debug information.
processors=(
  'x86_64  | -march=x86-64 | -mcpu=x86-64'
  'aarch64 | -mcpu=generic | -mcpu=generic'
  'riscv64 | -march=rv64gc | -mattr=+m,+a,+f,+d,+c'
  'thumbv7 | | -mattr=+neon'
  'amdgcn  | -mcpu=gfx900 | -mcpu=gfx900'
  'x86_64  | -march=haswell | -mcpu=haswell'
  'aarch64 | -mcpu=neoverse-v2 | -mcpu=neoverse-v2'
  'riscv64 | -march=rv64gcv_zba_zbb_zbs | -mattr=+m,+a,+f,+d,+c,+v,+zba,+zbb,+zbs'
  'thumbv7 | -march=armv6-m -mfpu=none -mfloat-abi=soft | -mtriple=thumbv6m-none-eabi'
  'amdgcn  | -mcpu=gfx90a | -mcpu=gfx90a'
  'x86_64  | -march=skylake-avx512 -mprefer-vector-width=512 | -mcpu=skylake-avx512'
  'aarch64 | -mcpu=a64fx -msve-vector-bits=512 | -mcpu=a64fx -aarch64-sve-vector-bits-min=512'
  'riscv64 | -mcpu=sifive-x280 | -mcpu=sifive-x280'
  'thumbv7 | -march=armv8.1-m.main+mve.fp -mfpu=fp-armv8-fullfp16-d16 | -mtriple=thumbv8.1m.main-none-eabihf -mattr=+mve.fp'
  'amdgcn  | -mcpu=gfx1100 | -mcpu=gfx1100'
  'x86_64  | -march=diamondrapids | -mcpu=diamondrapids'
  'thumbv7 | -marm | -mtriple=armv7-linux-gnueabihf -mcpu=cortex-a15'
  'amdgcn  | -mcpu=gfx1200 | -mcpu=gfx1200'
  'x86_64  | -march=znver4 | -mcpu=znver4'
  'aarch64 | -mcpu=apple-m4 | -mcpu=apple-m4'
  'riscv64 | -march=rv64imac_zicond_zfinx_zdinx -mabi=lp64 | -mattr=+m,+zicond,+zfinx,+zdinx'
  'amdgcn  | -mcpu=gfx950 | -mcpu=gfx950'
  'amdgcn  | -mcpu=gfx1030 | -mcpu=gfx1030'
)
levels=(1 2 3 s)

# compile SOURCE FLAG...: to module.bc, for the chosen processor.
compile() {
  # glibc's headers insist on the floating-point ABI that they were installed for.
  local headers=()
  case $arch in
    thumbv7) headers=(-D__ARM_PCS_VFP) ;;
    riscv64) headers=(-U__riscv_float_abi_soft -D__riscv_float_abi_double -D__riscv_flen=64) ;;
    amdgcn) headers=(-nogpulib -isystem /usr/aarch64-linux-gnu/include) ;;
  esac
  ((debug)) && headers+=(-g)
  clang_for "$arch" "${clang_flags[@]}" "${headers[@]}" "-O$level" -emit-llvm -c "$@" \
    -o "$scratch/module.bc"
}

make_csmith() {
  # csmith leaves a file in its working directory. External functions and variables keep the
  # optimiser from reducing the program to its checksum.
  (cd "$scratch" && limited csmith --seed "$seed" --max-funcs 4 --max-block-depth 4 \
    --nomain "--$( ((seed % 3)) && echo no-)float" --output program.c)
  sed -i -E 's/^static //' "$scratch/program.c"
  compile "$scratch/program.c" -I/usr/include/csmith -Wno-incompatible-pointer-types
}

make_stress() {
  local passes=forceattrs attributes=() edit=
  ((debug)) && passes+=,debugify
  [[ $level == s ]] && attributes=(-force-attribute=optsize)
  # A GPU's stack has an address space of its own.
  [[ $arch == amdgcn ]] &&
    edit='s/(%\w+) = (alloca .*)/\1.5 = \2, addrspace(5)\n\1 = addrspacecast ptr addrspace(5) \1.5 to ptr/'
  llvm-stress-22 "-seed=$seed" -size=150 | sed -E "$edit" |
    opt-22 "-mtriple=$(triple_of "$arch")" "-passes=$passes" "${attributes[@]}" -o "$scratch/module.bc"
}

make_cpp() {
  compile -std=c++20 "-DSEED=$seed" "$root/tests/cases/library.cpp"
}

(($# == 3)) || die "usage: fresh-parity.sh csmith|stress|c++ FIRST-SEED LAST-SEED"
case $1 in
  csmith) need csmith clang-22 ;;
  stress) need llvm-stress-22 opt-22 ;;
  c++)
    need clang-22
    # A GPU has no standard library.
    mapfile -t processors < <(printf '%s\n' "${processors[@]}" | grep -v ^amdgcn)
    ;;
  *) die "the kinds of program are csmith, stress and c++" ;;
esac

for ((seed = $2; seed <= $3; seed++)); do
  IFS='|' read -r arch for_clang for_llc <<<"${processors[seed % ${#processors[@]}]}"
  arch=${arch// /} level=${levels[seed % 4]} debug=$((seed / 4 % 2))
  read -ra clang_flags <<<"$for_clang"
  read -ra llc_flags <<<"$for_llc"
  # Clang's functions name their own processor.
  [[ $1 != stress && $arch != amdgcn ]] && llc_flags=()
  llc_flags+=("-O${level/s/2}")
  ((seed / 8 % 2)) && llc_flags+=(-relocation-model=pic)
  "make_${1/++/pp}"
  compare "$1-$seed.$arch" "$arch" "$scratch/module.bc" "${llc_flags[@]}"
done
conclude
