// The instructions that add a constant offset to a base register.

#include "export/codec.h"
#include "export/sections.h"

#include "llvm/MC/MCInstBuilder.h"

// The AArch64 library defines this, but its headers are not installed.
namespace llvm {
class AArch64InstrInfo {
public:
  static bool getMemOpInfo(unsigned Opcode, TypeSize &Scale, TypeSize &Width,
                           int64_t &Least, int64_t &Greatest);
};
} // namespace llvm

using namespace llvm;
using namespace dagmir;

/// The bytes in a unit of the offset, and those that are accessed.
using Sizes = std::optional<std::pair<uint64_t, uint64_t>>;

static Sizes aarch64Sizes(unsigned Opcode) {
  TypeSize Scale = TypeSize::getZero();
  TypeSize Width = TypeSize::getZero();
  int64_t Least = 0;
  int64_t Greatest = 0;
  if (!AArch64InstrInfo::getMemOpInfo(Opcode, Scale, Width, Least, Greatest) ||
      Scale.isScalable() || Width.isScalable() || Width.isZero())
    return std::nullopt;
  return {{Scale.getFixedValue(), Width.getFixedValue()}};
}

/// The standard loads and stores have their width in `funct3`.
static Sizes riscvSizes(const Probe &Target, const Codec &Tools,
                        unsigned Opcode) {
  const TargetRegisterClass *Data = Target.slotClass({Opcode, 0});
  if (Target.instructions().get(Opcode).getNumOperands() != 3 || !Data)
    return std::nullopt;
  Bytes Code =
      Tools.encode(MCInstBuilder(Opcode)
                       .addReg(Data->getRegister(0))
                       .addReg(Target.slotClass({Opcode, 1})->getRegister(0))
                       .addImm(0));
  if (Code.size() != 4 || (Code[0] & 0x5b) != 0x03)
    return std::nullopt;
  bool IsFloat = Code[0] & 4;
  return {{1, 1 << (Code[1] >> 4 & (IsFloat ? 7 : 3))}};
}

void dagmir::printOffsets(const Probe &Target) {
  bool IsRiscv = Target.triple().isRISCV();
  Codec Tools(Target, "");
  const TargetInstrInfo &Opcodes = Target.instructions();
  std::map<Sizes, std::string> BySizes = {
      {{{1, 0}}, IsRiscv ? " ADDI" : " ADDXri"}};
  for (unsigned Opcode : seq(Opcodes.getNumOpcodes())) {
    const MCInstrDesc &Descriptor = Opcodes.get(Opcode);
    unsigned Count = Descriptor.getNumOperands();
    // A base that is written back is tied.
    if (Descriptor.isPseudo() || Count < 2 ||
        !(Descriptor.mayLoad() || Descriptor.mayStore()) ||
        Target.slotClass({Opcode, Count - 1}) ||
        !Target.slotClass({Opcode, Count - 2}) ||
        Descriptor.getOperandConstraint(Count - 2, MCOI::TIED_TO) >= 0)
      continue;
    if (Sizes Own =
            IsRiscv ? riscvSizes(Target, Tools, Opcode) : aarch64Sizes(Opcode))
      BySizes[Own] += " " + Opcodes.getName(Opcode).str();
  }
  for (const auto &[Own, Names] : BySizes)
    outs() << "offset after(1) unit(" << Own->first << ") bytes(" << Own->second
           << "):" << Names << '\n';
}
