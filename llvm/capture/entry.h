// The subcommands that run LLVM's instruction selector. Both take an IR file
// and llc's flags. The first argument is the subcommand's name.

#pragma once

namespace dagmir {

/// `capture IN [FLAGS]` prints the scheduled DAGs as a `.dag` file.
int captureMain(int Count, char **Arguments);

/// `clock IN [FLAGS]` prints the time that LLVM takes to schedule and to emit
/// them, as one line of JSON.
int clockMain(int Count, char **Arguments);

} // namespace dagmir
