// Prints what BOLT's own code says of instructions, one on each line: the
// clobbered, written, touched, used and source registers, then those that it
// has a def of and a use of. Each set is a list of numbers that ends in `;`.

#include "analyses/core.h"
#include "analyses/entry.h"

// BOLT's headers are not installed. These declarations name the same symbols,
// and no object is made or taken apart here, so the layout does not matter.
namespace llvm::bolt {

class MCPlusBuilder {
public:
  void getClobberedRegs(const MCInst &, BitVector &) const;
  void getWrittenRegs(const MCInst &, BitVector &) const;
  void getTouchedRegs(const MCInst &, BitVector &) const;
  void getUsedRegs(const MCInst &, BitVector &) const;
  void getSrcRegs(const MCInst &, BitVector &) const;
  bool hasDefOfPhysReg(const MCInst &, unsigned) const;
  bool hasUseOfPhysReg(const MCInst &, unsigned) const;
};

using Factory = MCPlusBuilder *(const MCInstrAnalysis *, const MCInstrInfo *,
                                const MCRegisterInfo *,
                                const MCSubtargetInfo *);
Factory createX86MCPlusBuilder, createAArch64MCPlusBuilder,
    createRISCVMCPlusBuilder;

} // namespace llvm::bolt

using namespace llvm;
using namespace dagmir;
using bolt::MCPlusBuilder;

namespace {

void print(const BitVector &Set) {
  // An operand that names no register sets bit 0.
  for (unsigned Register : Set.set_bits())
    if (Register)
      outs() << Register << ' ';
  outs() << ';';
}

void printEffects(const Core &Cpu, const MCPlusBuilder &Bolt,
                  const MCInst &Inst) {
  unsigned Count = Cpu.registers().getNumRegs();
  // Only x86 says what a return reads. Elsewhere, asking is undefined.
  bool HasSources = Cpu.triple().isX86() || Cpu.analysis().isCall(Inst) ||
                    !Cpu.analysis().isReturn(Inst);
  for (auto Query :
       {&MCPlusBuilder::getClobberedRegs, &MCPlusBuilder::getWrittenRegs,
        &MCPlusBuilder::getTouchedRegs, &MCPlusBuilder::getUsedRegs,
        &MCPlusBuilder::getSrcRegs}) {
    BitVector Set(Count);
    if (Query == &MCPlusBuilder::getSrcRegs && !HasSources)
      outs() << "undefined";
    else
      (Bolt.*Query)(Inst, Set);
    print(Set);
  }
  for (auto Query :
       {&MCPlusBuilder::hasDefOfPhysReg, &MCPlusBuilder::hasUseOfPhysReg}) {
    BitVector Set(Count);
    for (unsigned Register : seq(1u, Count))
      Set[Register] = (Bolt.*Query)(Inst, Register);
    print(Set);
  }
}

} // namespace

int dagmir::effectsMain(int Count, char **Arguments) {
  const Architecture *Arch = findArchitecture(Count == 2 ? Arguments[1] : "");
  if (!Arch)
    return printTargetUsage("effects");
  initializeTargets();
  Core Cpu(*Arch, "");
  const Triple &Triple = Cpu.triple();
  bolt::Factory *Create = Triple.isX86()       ? bolt::createX86MCPlusBuilder
                          : Triple.isAArch64() ? bolt::createAArch64MCPlusBuilder
                          : Triple.isRISCV()   ? bolt::createRISCVMCPlusBuilder
                                               : nullptr;
  if (!Create)
    fail("BOLT does not support " + Arch->Name);
  const MCPlusBuilder *Bolt = Create(&Cpu.analysis(), &Cpu.instructions(),
                                     &Cpu.registers(), &Cpu.subtarget());
  for (MCInst Inst; readInstruction(Inst); outs() << '\n')
    printEffects(Cpu, *Bolt, Inst);
  return 0;
}
