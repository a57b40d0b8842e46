// Finds out how an opcode's timing depends on its operands.
//
// LLVM compiles these conditions to C++, so they are learned by asking: first
// which values of each operand act alike, then which rules over those sets
// explain a sample of whole instructions.

#pragma once

#include "analyses/core.h"

namespace dagmir {

/// The heads of the opcode's `time` statements, such as `c3 zero-idiom if
/// same(1 2)`. \p CostOf names a scheduling class's cost.
std::vector<std::string>
timeRules(Core &Cpu, unsigned Opcode,
          llvm::function_ref<std::string(unsigned)> CostOf);

} // namespace dagmir
