// The parts of a function that emission leaves as they are.

#pragma once

namespace llvm {
class MachineFunction;
} // namespace llvm

namespace dagmir {

class Draft;

/// Writes the properties, the kept MIR, the stack objects and the jump tables.
/// \p HadCalls is what the frame said before LLVM looked at the emitted code.
void writeShell(Draft &Out, const llvm::MachineFunction &Function,
                bool HadCalls);

} // namespace dagmir
