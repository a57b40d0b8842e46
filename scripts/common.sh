# shellcheck shell=bash
# What the scripts in this folder share. Source it; do not run it.
#
# A corpus module is named PROGRAM.ARCH, such as lua.x86_64. The environment may set:
#   DAGMIR         the command under test (default: target/debug/dagmir)
#   DAGMIR_CORPUS  where modules are built and kept (default: target/corpus)

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
dagmir=${DAGMIR:-$root/target/debug/dagmir}
# shellcheck disable=SC2034
corpus=${DAGMIR_CORPUS:-$root/target/corpus}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

die() {
  echo "${0##*/}: $*" >&2
  exit 1
}

# need PROGRAM...: fails unless all are installed.
need() {
  local program
  for program; do
    command -v "$program" >/dev/null || die "$program is missing: run scripts/setup.sh"
  done
}

need_dagmir() {
  [[ -x $dagmir ]] || die "$dagmir is missing: run cargo build --workspace, or set DAGMIR"
}

# limited COMMAND...: LLVM can take forever over some inputs.
limited() {
  timeout 900 "$@"
}

# arch_of MODULE: takes a module's name or the path of its bitcode.
arch_of() {
  local name=${1%.bc}
  echo "${name##*.}"
}

triple_of() {
  case $1 in
    thumbv7) echo thumbv7-linux-gnueabihf ;;
    amdgcn) echo amdgcn-amd-amdhsa ;;
    *) echo "$1-linux-gnu" ;;
  esac
}

# selection_pass ARCH|TRIPLE: the name of llc's pass that emits the DAGs.
selection_pass() {
  case $1 in
    x86_64*) echo x86-isel ;;
    aarch64* | arm64*) echo aarch64-isel ;;
    riscv64*) echo riscv-isel ;;
    arm* | thumb*) echo arm-isel ;;
    amdgcn*) echo amdgpu-isel ;;
    *) die "there is no target $1" ;;
  esac
}

# corpus_flags ARCH: llc's flags for that architecture's modules, one on each line.
corpus_flags() {
  case $1 in
    amdgcn) echo -mcpu=gfx900 ;;
    riscv64) printf '%s\n' -relocation-model=pic -mattr=+m,+a,+f,+d,+c ;;
    *) echo -relocation-model=pic ;;
  esac
}

# llc_for ARCH ARGUMENT...: llc with those flags.
llc_for() {
  local flags
  mapfile -t flags < <(corpus_flags "$1")
  limited llc-22 "${flags[@]}" "${@:2}"
}

# clang_for ARCH ARGUMENT...: a cross compiler. It keeps the names of values, without which llc
# cannot match stack objects to their allocas when it reads MIR.
clang_for() {
  local target=("--target=$(triple_of "$1")")
  [[ $1 == thumbv7 ]] && target=(--target=arm-linux-gnueabihf -march=armv7-a -mthumb -mfpu=neon)
  limited clang-22 "${target[@]}" -fno-discard-value-names -w "${@:2}"
}

# link_for ARCH OUTPUT OBJECT...: a static program, so that QEMU needs no libraries.
link_for() {
  clang_for "$1" -fuse-ld=lld -static -o "$2" "${@:3}" -lm
}

# run_on ARCH PROGRAM ARGUMENT...: natively if this machine can, and otherwise under QEMU.
run_on() {
  local emulator=("qemu-${1/thumbv7/arm}")
  [[ $1 == "$(uname -m)" ]] && emulator=()
  limited "${emulator[@]}" "${@:2}"
}

# corpus_module MODULE: the path of its bitcode, which is built if need be.
corpus_module() {
  "$root/scripts/corpus.sh" "$1"
}

# capture_module MODULE OUTPUT: its scheduled DAGs.
capture_module() {
  local flags bitcode
  mapfile -t flags < <(corpus_flags "$(arch_of "$1")")
  bitcode=$(corpus_module "$1") &&
    limited "$dagmir" capture "$bitcode" -o "$2" -- "${flags[@]}"
}
