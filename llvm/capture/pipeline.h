// What llc does, up to the end of instruction selection.

#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

namespace llvm {
class Module;
class Triple;
} // namespace llvm

namespace dagmir {

class Observer;

/// The name of the triple's target in a `.dag` file.
llvm::StringRef targetName(const llvm::Triple &Triple);

using Finisher =
    llvm::function_ref<void(const llvm::Module &, const llvm::Triple &)>;

/// Selects the module that the command line names, under llc's flags.
///
/// If there is a \p Finish, all machine functions are kept until it has run.
/// Otherwise each is freed at once, as in llc.
void selectModule(int Count, char **Arguments, Observer &Watcher,
                  Finisher Finish = {});

} // namespace dagmir
