# shellcheck shell=bash
# The comparison of dagmir's MIR with llc's, and its tally. Source it after common.sh.
# shellcheck disable=SC2154

identical=0 different=0 exempt=0

# make_readable MIR: mends two things that llc writes and cannot read back. It runs together the
# variables that share a stack object, and it shows metadata made during selection by its address.
make_readable() {
  perl -pi -e 's/(debug-info-\w+: .![^!\x27]+)![^\x27]*/$1/g;
    s/<0x(\w+)>/"!" . ($number{$1} \/\/= 900000000 + keys %number)/ge' "$1"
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
    make_readable "$scratch/llvm.mir" &&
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
