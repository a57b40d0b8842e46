// Follows the selection of one function, and writes it as `.dag` text.

#pragma once

#include "capture/draft.h"
#include "capture/leaves.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/CodeGen/MachineFunction.h"

#include <list>

namespace llvm {
class FunctionLoweringInfo;
} // namespace llvm

namespace dagmir {

struct Scheduler;

class FunctionRecord : llvm::MachineFunction::Delegate {
public:
  using Position = llvm::MachineBasicBlock::iterator;

  explicit FunctionRecord(llvm::FunctionLoweringInfo &Lowering);

  /// Records a DAG, and then lets LLVM emit it.
  void addDag(const Scheduler &Schedule, Position At,
              llvm::function_ref<void()> Emit);
  void noteSplit(llvm::MachineBasicBlock &Block, Position At);
  /// Records what LLVM is about to change as it finishes the function.
  void close();

  const llvm::MachineFunction &function() const { return Function; }

  /// All lines between the braces. Call it once LLVM is done with the function.
  Draft body() const;

private:
  /// Lines that add to a block.
  struct Item {
    const llvm::MachineBasicBlock *Block;
    Draft Lines;
  };

  void MF_HandleInsertion(llvm::MachineInstr &Instr) override;
  void MF_HandleRemoval(llvm::MachineInstr &Instr) override;

  /// Records what has happened since the last DAG.
  void catchUp();
  void addLiterals(const llvm::MachineBasicBlock &Block);
  void addArgumentValue(const llvm::MachineInstr &Value);
  Draft startOf(const llvm::MachineBasicBlock &Block) const;
  void writeRegisters(Draft &Out) const;
  void writePreserved(Draft &Out) const;
  void writeBlocks(Draft &Out) const;
  [[noreturn]] void refuse(const llvm::Twine &What) const;

  llvm::FunctionLoweringInfo &Lowering;
  llvm::MachineFunction &Function;

  /// The registers that were made outside emission, with their first classes.
  std::vector<std::pair<llvm::Register, const llvm::TargetRegisterClass *>>
      Registers;
  unsigned RegistersSeen = 0;

  std::list<Item> Items;
  ConstantVariants Variants;
  /// Instructions that were placed outside emission and are not yet recorded.
  llvm::SetVector<const llvm::MachineInstr *> Literals;
  bool IsEmitting = false;
  /// A block whose end is being moved, and the first instruction to go.
  const llvm::MachineBasicBlock *SplitBlock = nullptr;
  const llvm::MachineInstr *SplitPoint = nullptr;

  bool HadCalls = false;
  Draft Declarations;
  /// Each block's header, successors, live-ins and PHIs.
  llvm::DenseMap<const llvm::MachineBasicBlock *, Draft> Starts;
};

} // namespace dagmir
