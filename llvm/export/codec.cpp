#include "export/codec.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCCodeEmitter.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCDisassembler/MCDisassembler.h"
#include "llvm/MC/MCFixup.h"
#include "llvm/MC/MCInstPrinter.h"
#include "llvm/MC/MCTargetOptions.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;
using namespace dagmir;

Codec::Codec(const Probe &Target, StringRef Features) {
  LLVMInitializeX86Disassembler();
  LLVMInitializeAArch64Disassembler();
  LLVMInitializeRISCVDisassembler();
  Triple Triple = Target.triple();
  if (Features.starts_with("+32bit"))
    Triple = Triple.get32BitArchVariant();
  std::string Error;
  const llvm::Target *Parts = TargetRegistry::lookupTarget(Triple, Error);
  Subtarget.reset(Parts->createMCSubtargetInfo(
      Triple, Triple.isArch32Bit() ? "" : defaultCpu(Triple), Features));
  Syntax.reset(
      Parts->createMCAsmInfo(Target.registers(), Triple, MCTargetOptions()));
  Context = std::make_unique<MCContext>(Triple, Syntax.get(),
                                        &Target.registers(), Subtarget.get());
  Encoder.reset(Parts->createMCCodeEmitter(Target.instructions(), *Context));
  Decoder.reset(Parts->createMCDisassembler(*Subtarget, *Context));
  Printer.reset(Parts->createMCInstPrinter(
      Triple, 0, *Syntax, Target.instructions(), Target.registers()));
}

Codec::~Codec() = default;

Bytes Codec::encode(const MCInst &Instruction) const {
  Bytes Code;
  SmallVector<MCFixup> Fixups;
  Encoder->encodeInstruction(Instruction, Code, Fixups, *Subtarget);
  return Code;
}

std::optional<MCInst> Codec::decode(const Bytes &Code) const {
  MCInst Instruction;
  uint64_t Size = 0;
  auto Status = Decoder->getInstruction(
      Instruction, Size, arrayRefFromStringRef({Code.data(), Code.size()}), 0,
      nulls());
  if (Status == MCDisassembler::Fail || Size != Code.size())
    return std::nullopt;
  return Instruction;
}

StringRef Codec::mnemonic(const MCInst &Instruction) const {
  return StringRef(Printer->getMnemonic(Instruction).first).take_while(isAlnum);
}
