// A view into instruction selection in a stock LLVM. The linker's --wrap
// reroutes calls between LLVM's object files through us.

#pragma once

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/CodeGen/MachineBasicBlock.h"

namespace llvm {
class FunctionLoweringInfo;
} // namespace llvm

namespace dagmir {

struct Scheduler;

/// Is told of each step of selection. A step that is passed as `Proceed` must
/// be called exactly once.
class Observer {
public:
  using Position = llvm::MachineBasicBlock::iterator;
  using Step = llvm::function_ref<void()>;

  virtual ~Observer() = default;

  /// The function has its blocks and its empty PHIs.
  virtual void beginFunction(llvm::FunctionLoweringInfo &) {}
  virtual void schedule(Step Proceed) { Proceed(); }
  virtual void emit(const Scheduler &, Position At, Step Proceed) = 0;
  /// The end of a block is about to move away, for a stack protector's check.
  virtual void split(llvm::MachineBasicBlock &, Position) {}
  /// All DAGs are emitted, and nothing has yet been done to the whole function.
  virtual void endFunction() {}
};

/// Chooses the observer, before selection starts.
void observeSelection(Observer &Watcher);

/// To print one instruction, LLVM numbers the whole module, and its verifier
/// prints one for every fault. Meanwhile, those print as nothing.
void withoutPrintingInstrs(llvm::function_ref<void()> Work);

/// Ends the process, because the function is not selected through DAGs.
[[noreturn]] void refuseSelector(llvm::StringRef Selector,
                                 const llvm::Twine &Subject);

} // namespace dagmir
