# shellcheck shell=bash
# What the checks and the benchmark of selection share. Source it after common.sh.
# shellcheck disable=SC2154

# generic_mir BITCODE OUTPUT: RISC-V's generic MIR, as it is before GlobalISel selects it.
generic_mir() {
  llc_for riscv64 -global-isel -stop-before=instruction-select "$1" -o "$2"
}

# finish_selected MIR OUTPUT: an object file. llc verifies the MIR as it reads it.
finish_selected() {
  llc_for riscv64 -global-isel -start-after=instruction-select -filetype=obj "$1" -o "$2"
}

# body_lines MIR: its instructions.
body_lines() {
  awk '/^body:/ { inside = 1 } /^\.\.\./ { inside = 0 }
    inside && /^    [^ ]/ && !/^    (successors|liveins):/' "$1"
}
