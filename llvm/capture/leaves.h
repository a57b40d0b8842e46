// Nodes that are written in place, as operands.

#pragma once

#include "llvm/ADT/StringMap.h"

#include <vector>

namespace llvm {
class MachineConstantPool;
class MachineConstantPoolValue;
class SDNode;
} // namespace llvm

namespace dagmir {

class Draft;

/// Tells apart those of a target's own constants in one function that differ,
/// and yet print alike.
class ConstantVariants {
public:
  /// The number of other constants with this text that came before it.
  unsigned of(llvm::MachineConstantPoolValue &Value, llvm::StringRef Text);

private:
  llvm::MachineConstantPool *Distinct = nullptr;
  std::vector<unsigned> OfEntry;
  llvm::StringMap<unsigned> Counts;
};

/// Whether the node is only ever an operand, and is never scheduled.
bool isLeaf(const llvm::SDNode &Node);

/// Writes a leaf that stands for a machine operand.
void writeLeaf(Draft &Out, const llvm::SDNode &Leaf,
               ConstantVariants &Variants);

} // namespace dagmir
