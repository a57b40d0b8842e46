#!/usr/bin/env bash
# Usage: corpus.sh [--list | MODULE...]
#
# Builds modules of the corpus, by default all, and prints the paths of their bitcode. What is
# already built is kept. Lua and zlib are fetched through Cargo; libclc is Debian's.
set -euo pipefail
# shellcheck source=scripts/common.sh
source "$(dirname "$0")/common.sh"
cases=$root/tests/cases
sources=$corpus/sources

list() {
  printf '%s\n' {lua,lua-g,deflate-g,inflate-g,crc32-g,corners-g,unwind-g,vectors,stress{1..5}}.{x86_64,aarch64,riscv64,thumbv7}
  printf '%s\n' runtime.{x86_64,aarch64,riscv64} {libclc,kernels,kernels-g}.amdgcn
}

fetch_sources() {
  [[ -d $sources ]] && return
  cat >"$scratch/Cargo.toml" <<'END'
package = { name = "sources", edition = "2024" }
lib = { path = "unused.rs" }
dependencies = { lua-src = "=551.1.1", libz-sys = "=1.1.33" }
workspace = {}
END
  cargo vendor --quiet --respect-source-config --manifest-path "$scratch/Cargo.toml" \
    "$scratch/sources" >/dev/null
  mv -T "$scratch/sources" "$sources"
}

# lua ARCH FLAG...: the whole interpreter as one module. Its one argument is a script to run.
lua() {
  fetch_sources
  printf '#include "%s"\n' "$sources"/lua-src/lua-5.4.9/*.c "$cases/lua_main.c" >"$scratch/lua.c"
  # Some of Lua's headers declare more for the one file that defines these names.
  clang_for "$@" -DLUA_CORE -DLUA_LIB -Dltable_c -Dlvm_c -O2 -emit-llvm -c "$scratch/lua.c"
}

# build PROGRAM ARCH OUTPUT
build() {
  local compile=(clang_for "$2" -emit-llvm -c -o "$3")
  case $1 in
    lua) lua "$2" -o "$3" ;;
    lua-g) lua "$2" -g -o "$3" ;;
    deflate-g | inflate-g | crc32-g)
      fetch_sources
      "${compile[@]}" -O3 -g "$sources/libz-sys/src/zlib/${1%-g}.c"
      ;;
    corners-g) "${compile[@]}" -O2 -g "$cases/corners.c" ;;
    unwind-g) "${compile[@]}" -O2 -g "$cases/unwind.cpp" ;;
    vectors)
      [[ $2 == riscv64 ]] && compile+=(-march=rv64gcv)
      "${compile[@]}" -O3 "$cases/vectors.c"
      ;;
    runtime) opt-22 "-mtriple=$(triple_of "$2")" "$cases/runtime.ll" -o "$3" ;;
    stress*)
      llvm-stress-22 -size=200 "-seed=${1#stress}" | opt-22 "-mtriple=$(triple_of "$2")" -o "$3"
      ;;
    kernels*)
      [[ $1 == *-g ]] && compile+=(-g)
      "${compile[@]}" -O2 -mcpu=gfx900 -nogpulib -cl-std=CL2.0 "$cases/kernels.cl"
      ;;
    libclc)
      llvm-extract-22 --recursive '--rfunc=^_Z[0-9]+(clamp|mul_hi|pow|sin|vload4)' -o "$3" \
        "$(dpkg --listfiles libclc-22 | grep '/amdgcn-amd-amdhsa\.bc$')"
      ;;
  esac
}

if [[ ${1-} == --list ]]; then
  list
  exit
fi
need clang-22 opt-22 llvm-stress-22 llvm-extract-22
mapfile -t known < <(list)
mkdir -p "$corpus"
for module in "${@:-${known[@]}}"; do
  [[ " ${known[*]} " == *" $module "* ]] || die "there is no module $module: see --list"
  if [[ ! -f $corpus/$module.bc ]]; then
    build "${module%.*}" "${module##*.}" "$scratch/module.bc"
    mv "$scratch/module.bc" "$corpus/$module.bc"
  fi
  echo "$corpus/$module.bc"
done
