# shellcheck shell=bash
# The comparison of dagmir's MIR with llc's, and its tally. Source it after common.sh.
# shellcheck disable=SC2154

identical=0 different=0 exempt=0

# keep_first_variables MIR: where variables share a stack object, llc runs their names together,
# and cannot read that back. Capture keeps the first.
keep_first_variables() {
  sed -i -E "s/(debug-info-[a-z]+: '![^!']+)![^']*'/\1'/g" "$1"
}

# compare NAME ARCH|TRIPLE IR LLC-FLAG...: prints one line if the two agree, and the difference
# if not. Where llc itself fails, there is nothing to compare with.
compare() {
  local name=$1 pass input=$3 flags=("${@:4}") report
  pass=$(selection_pass "$2")
  if ! report=$(limited llc-22 "${flags[@]}" "-stop-after=$pass" "$input" -o "$scratch/llvm.mir" 2>&1); then
    echo "$name: exempt, because llc fails: $(grep -m1 . <<<"$report" | cut -c1-120)"
    exempt=$((exempt + 1))
  elif report=$(
    exec 2>&1
    keep_first_variables "$scratch/llvm.mir" &&
      limited "$dagmir" capture "$input" -o "$scratch/in.dag" -- "${flags[@]}" &&
      "$dagmir" emit "$scratch/in.dag" -o "$scratch/dagmir.mir" &&
      "$dagmir" diff "$scratch/llvm.mir" "$scratch/dagmir.mir"
  ); then
    echo "$name: ${report##*$'\n'}"
    identical=$((identical + 1))
  else
    mkdir -p "$root/target/differences"
    cp "$input" "$root/target/differences/$name.${input##*.}"
    echo "$name: DIFFERENT under ${flags[*]}; its IR is in target/differences"
    echo "$report"
    different=$((different + 1))
  fi
}

# Prints the tally, and fails unless something was compared and nothing differed.
conclude() {
  echo "$identical identical, $different different, $exempt exempt"
  ((identical > 0 && different == 0))
}

need llc-22
need_dagmir
