// The data of LLVM 22 classes whose headers are not installed. Only the
// layouts matter: LLVM makes the objects, and we read them.

#pragma once

#include "llvm/CodeGen/ScheduleDAG.h"

namespace llvm {
class SelectionDAG;
class Value;
} // namespace llvm

namespace dagmir {

/// llvm::ScheduleDAGSDNodes
struct Scheduler : llvm::ScheduleDAG {
  llvm::MachineBasicBlock *Block;
  llvm::SelectionDAG *Dag;
  const void *Itineraries;
  /// A null entry stands for a no-op.
  std::vector<llvm::SUnit *> Sequence;
};

/// llvm::SDDbgOperand
struct DebugLocation {
  enum { NodeResult, Constant, FrameIndex, Register } Kind;
  union {
    struct {
      llvm::SDNode *Node;
      unsigned Position;
    } Result;
    const llvm::Value *Value;
    int Slot;
    unsigned Reg;
  };
};

/// llvm::SDDbgValue
struct DebugValue {
  size_t LocationCount;
  DebugLocation *Locations;
  size_t DependencyCount;
  llvm::SDNode **Dependencies;
  llvm::MDNode *Variable;
  llvm::MDNode *Expression;
  llvm::DebugLoc Place;
  unsigned Order;
  bool IsIndirect, IsList, IsInvalid, IsEmitted;
};

/// llvm::SDDbgLabel
struct DebugLabel {
  llvm::MDNode *Label;
  llvm::DebugLoc Place;
  unsigned Order;
};

} // namespace dagmir
