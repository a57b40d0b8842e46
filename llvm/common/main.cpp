// Dispatches to the subcommands.

#include "analyses/entry.h"
#include "capture/entry.h"
#include "export/entry.h"

#include <cstdio>
#include <cstring>

namespace {

struct Subcommand {
  const char *Name;
  const char *Purpose;
  int (*Main)(int, char **);
};

const Subcommand Subcommands[] = {
    {"capture", "print the scheduled DAGs that LLVM builds for a module",
     dagmir::captureMain},
    {"clock", "time LLVM's scheduling and emission of a module",
     dagmir::clockMain},
    {"export", "print a target's description", dagmir::exportMain},
    {"answers", "print LLVM's answers to queries about a target, for tests",
     dagmir::answersMain},
    {"folds", "print the memory forms of x86-64 opcodes", dagmir::foldsMain},
    {"encodings", "print the encodings of a target", dagmir::encodingsMain},
    {"model", "print a processor's timing model", dagmir::modelMain},
    {"describe", "print llvm-mca's view of instructions, for tests",
     dagmir::describeMain},
    {"effects", "print BOLT's register sets of instructions, for tests",
     dagmir::effectsMain},
};

} // namespace

int main(int Count, char **Arguments) {
  for (const Subcommand &Command : Subcommands)
    if (Count > 1 && std::strcmp(Arguments[1], Command.Name) == 0)
      return Command.Main(Count - 1, Arguments + 1);

  std::fputs("usage: dagmir-llvm COMMAND ...\n", stderr);
  for (const Subcommand &Command : Subcommands)
    std::fprintf(stderr, "  %-9s %s\n", Command.Name, Command.Purpose);
  return 2;
}
