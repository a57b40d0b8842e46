// What LLVM knows about a selected function that bears on verifying it.

#pragma once

namespace llvm {
class MachineFunction;
} // namespace llvm

namespace dagmir {

class Draft;

/// Writes `properties failsVerification`, if LLVM's verifier refuses LLVM's own
/// instructions.
void writeVerdict(Draft &Out, llvm::MachineFunction &Function);

/// Writes the `reserved` line: the registers that the function reads, and that
/// LLVM reserves in it. Which those are depends on more than its features.
void writeReserved(Draft &Out, const llvm::MachineFunction &Function);

} // namespace dagmir
