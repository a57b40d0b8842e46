// The subcommands about timing and effects. The first argument is the
// subcommand's name.

#pragma once

namespace dagmir {

/// `model TARGET CPU` prints a processor's timing model.
int modelMain(int Count, char **Arguments);

/// `describe TARGET CPU` prints llvm-mca's view of each instruction on standard
/// input.
int describeMain(int Count, char **Arguments);

/// `effects TARGET` prints BOLT's register sets for each instruction on
/// standard input.
int effectsMain(int Count, char **Arguments);

} // namespace dagmir
