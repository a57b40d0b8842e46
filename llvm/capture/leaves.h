// Nodes that are written in place, as operands.

#pragma once

namespace llvm {
class SDNode;
} // namespace llvm

namespace dagmir {

class Draft;

/// Whether the node is only ever an operand, and is never scheduled.
bool isLeaf(const llvm::SDNode &Node);

/// Writes a leaf that stands for a machine operand.
void writeLeaf(Draft &Out, const llvm::SDNode &Leaf);

} // namespace dagmir
