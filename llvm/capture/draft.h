// `.dag` text with gaps. The numbers of metadata, unnamed values and fixed
// stack objects are only settled once the whole module has been selected.

#pragma once

#include "llvm/CodeGen/MachineOperand.h"
#include "llvm/IR/ValueHandle.h"
#include "llvm/Support/raw_ostream.h"

#include <variant>
#include <vector>

namespace llvm {
class DebugLoc;
class MachineFunction;
class MachineMemOperand;
class ModuleSlotTracker;
class TargetRegisterClass;
class Value;
} // namespace llvm

namespace dagmir {

class Draft {
public:
  explicit Draft(const llvm::MachineFunction &Function) : Function(&Function) {}

  template <typename Printable> Draft &operator<<(const Printable &Piece) {
    llvm::raw_string_ostream(Text) << Piece;
    return *this;
  }

  /// Any operand but a register.
  Draft &operand(const llvm::MachineOperand &Operand) { return gap(Operand); }
  Draft &memory(const llvm::MachineMemOperand *Access) { return gap(Access); }
  Draft &metadata(const llvm::MDNode *Node) { return gap(Node); }
  /// A constant or a global, with its type or without.
  Draft &value(const llvm::Value *Value, bool WithType = false) {
    return gap(IrValue{Value, WithType});
  }
  Draft &block(const llvm::MachineBasicBlock *Block) {
    return operand(llvm::MachineOperand::CreateMBB(
        const_cast<llvm::MachineBasicBlock *>(Block)));
  }
  /// `bb.1.name (attributes)`
  Draft &blockHeader(const llvm::MachineBasicBlock *Block) {
    return gap(Block);
  }
  Draft &blockAddress(const llvm::BlockAddress *Address, int64_t Offset);
  Draft &slot(int FrameIndex) {
    return operand(llvm::MachineOperand::CreateFI(FrameIndex));
  }
  Draft &reg(llvm::Register Reg);
  Draft &regClass(const llvm::TargetRegisterClass *Class);
  /// `target-flags(a, b) `, unless there are none.
  Draft &targetFlags(unsigned Flags);
  Draft &quoted(llvm::StringRef String);
  Draft &append(const Draft &Other);

  /// Calls \p Visit with each metadata node that the text names.
  void
  forEachMetadata(llvm::function_ref<void(const llvm::MDNode *)> Visit) const;

  /// Fills the gaps.
  void print(llvm::raw_ostream &Out, llvm::ModuleSlotTracker &Slots) const;

private:
  struct IrValue {
    const llvm::Value *Value;
    bool WithType;
  };
  /// LLVM may yet merge or delete a block of a function that it has not
  /// reached.
  struct IrLabel {
    llvm::WeakTrackingVH Address;
    int64_t Offset;
    /// How it was spelled while the block was there.
    std::string Earlier;
  };
  using Gap =
      std::variant<llvm::MachineOperand, const llvm::MachineMemOperand *,
                   const llvm::MDNode *, const llvm::MachineBasicBlock *,
                   IrValue, IrLabel>;
  struct Filler;

  Draft &gap(const Gap &Content) {
    Gaps.emplace_back(Text.size(), Content);
    return *this;
  }

  const llvm::MachineFunction *Function;
  std::string Text;
  std::vector<std::pair<size_t, Gap>> Gaps;
};

/// Writes ` {a, b}`, or nothing if there are no attributes.
class Attributes {
public:
  explicit Attributes(Draft &Out) : Out(Out) {}
  Attributes(const Attributes &) = delete;
  ~Attributes() { Out << (IsOpen ? "}" : ""); }

  /// Starts an attribute.
  Draft &add(llvm::StringRef Word) {
    return Out << (std::exchange(IsOpen, true) ? ", " : " {") << Word;
  }

  /// Adds the order and the source location, where there are any.
  void place(unsigned Order, const llvm::DebugLoc &Location);

private:
  Draft &Out;
  bool IsOpen = false;
};

} // namespace dagmir
