// LLVM's encoder and decoder, to learn encodings from.

#pragma once

#include "export/probe.h"

#include "llvm/MC/MCInst.h"

#include <optional>

namespace llvm {
class MCAsmInfo;
class MCCodeEmitter;
class MCContext;
class MCDisassembler;
class MCInstPrinter;
} // namespace llvm

namespace dagmir {

using Bytes = llvm::SmallVector<char, 16>;

class Codec {
public:
  /// \p Features are changes such as "+zba,+zbb". With "+32bit" first, they
  /// are changes to RV32.
  Codec(const Probe &Target, llvm::StringRef Features);
  ~Codec();

  Bytes encode(const llvm::MCInst &Instruction) const;
  /// Nothing, unless all the bytes make one instruction.
  std::optional<llvm::MCInst> decode(const Bytes &Code) const;
  /// Opcodes that differ only for code generation have the same.
  llvm::StringRef mnemonic(const llvm::MCInst &Instruction) const;

private:
  std::unique_ptr<llvm::MCSubtargetInfo> Subtarget;
  std::unique_ptr<llvm::MCAsmInfo> Syntax;
  std::unique_ptr<llvm::MCContext> Context;
  std::unique_ptr<llvm::MCCodeEmitter> Encoder;
  std::unique_ptr<llvm::MCDisassembler> Decoder;
  std::unique_ptr<llvm::MCInstPrinter> Printer;
};

/// Each of these prints to standard output.
void printFields(const Probe &Target);
void printX86Forms(const Probe &Target);
/// The statements about the opcodes that 64-bit mode lacks.
void printX86Modes(const Probe &Target);
/// For each of the others, its name, whether it has an address and a vector
/// register, and the bytes of an instruction.
void printX86Samples(const Probe &Target);

/// Whether LLVM's assembler takes it in 64-bit mode.
bool isX86OpcodeFor64Bits(const Probe &Target, unsigned Opcode);

} // namespace dagmir
