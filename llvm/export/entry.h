// The subcommands about targets. The first argument is the subcommand's name.

#pragma once

namespace dagmir {

/// `export TARGET` prints a description. `export standard` prints the opcodes
/// that every machine has.
int exportMain(int Count, char **Arguments);

/// `answers TARGET` prints queries with LLVM's answers, one on each line.
int answersMain(int Count, char **Arguments);

/// `folds` prints the x86-64 opcodes that can take an operand from memory.
int foldsMain(int Count, char **Arguments);

/// `encodings TABLE` prints how registers and instructions are encoded.
int encodingsMain(int Count, char **Arguments);

} // namespace dagmir
