// The sections of a description. Each function prints to standard output.

#pragma once

#include "export/probe.h"

#include <map>

namespace dagmir {

/// For each opcode and operand with a class, the name of that class or of an
/// operand class.
using SlotClassNames = std::map<std::pair<unsigned, unsigned>, std::string>;

void printFeatures(const Probe &Target);
void printRegisters(const Probe &Target);
void printClasses(const Probe &Target);
void printMasks(const Probe &Target);
void printTargetFlags(const Probe &Target);
/// All that depends on features: rounding registers and choices of class.
SlotClassNames printRules(const Architecture &Arch);
/// Leaves out the standard opcodes that the target does not change.
void printOpcodes(const Probe &Target, const SlotClassNames &Classes);
void printReservations(const Architecture &Arch);
void printAvailability(const Probe &Target);
/// Not for x86-64, whose widths LLVM does not know.
void printOffsets(const Probe &Target);
void printStandardOpcodes();

} // namespace dagmir
