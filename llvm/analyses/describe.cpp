// Prints what llvm-mca's InstrBuilder makes of instructions, one on each line.
// tests/timing.rs prints dagmir's descriptors in the same way.

#include "analyses/core.h"
#include "analyses/entry.h"

using namespace llvm;
using namespace dagmir;

namespace {

void printResources(const Core &Cpu, const mca::InstrDesc &Desc) {
  SmallVector<uint64_t> Masks(Cpu.model().getNumProcResourceKinds());
  mca::computeProcResourceMasks(Cpu.model(), Masks);
  for (const auto &[Mask, Usage] : Desc.Resources) {
    unsigned Number = find(Masks, Mask) - Masks.begin();
    outs() << " use:" << Cpu.model().getProcResource(Number)->Name << ':'
           << Usage.size() << (Usage.isReserved() ? ":reserved" : "");
  }
}

void printRead(const Core &Cpu, const mca::ReadState &Read) {
  const mca::ReadDescriptor &Desc = Read.getDescriptor();
  outs() << " read:" << Cpu.registerName(Read.getRegisterID()) << ':'
         << Desc.UseIndex
         << (Read.isIndependentFromDef() ? ":independent" : "");
  for (const MCReadAdvanceEntry &Entry : Cpu.subtarget().getReadAdvanceEntries(
           *Cpu.model().getSchedClassDesc(Desc.SchedClassID)))
    if (Entry.UseIdx == Desc.UseIndex)
      outs() << ':' << Entry.Cycles << '/' << Entry.WriteResourceID;
}

/// In place of a constant register or a leading optional def, LLVM leaves a
/// blank descriptor, which then stands for a second write to operand 0.
std::vector<mca::WriteState> realWrites(const mca::Instruction &Inst) {
  std::vector<mca::WriteState> Writes;
  unsigned Blanks = 0;
  for (auto [Number, Write] : enumerate(Inst.getDesc().Writes))
    Blanks += Number > 0 && Write.OpIndex == 0;
  for (const mca::WriteState &Write : Inst.getDefs()) {
    if (Blanks && !Writes.empty() && Write.getLatency() == 0 &&
        Write.getRegisterID() == Writes.front().getRegisterID())
      --Blanks;
    else
      Writes.push_back(Write);
  }
  return Writes;
}

void print(const Core &Cpu, const mca::Instruction &Inst) {
  outs() << "micro-ops:" << Inst.getNumMicroOps()
         << " latency:" << Inst.getLatency();
  printResources(Cpu, Inst.getDesc());
  for (const mca::WriteState &Write : realWrites(Inst))
    outs() << " write:" << Cpu.registerName(Write.getRegisterID()) << ':'
           << Write.getLatency() << '/' << Write.getWriteResourceID()
           << (Write.clearsSuperRegisters() ? ":clears" : "")
           << (Write.isWriteZero() ? ":zero" : "");
  for (const mca::ReadState &Read : Inst.getUses())
    printRead(Cpu, Read);
  for (auto [IsSet, Name] : {std::pair{Inst.getMayLoad(), "LOAD"},
                             {Inst.getMayStore(), "STORE"},
                             {Inst.isALoadBarrier(), "LOAD_BARRIER"},
                             {Inst.isAStoreBarrier(), "STORE_BARRIER"},
                             {Inst.getBeginGroup(), "BEGIN_GROUP"},
                             {Inst.getEndGroup(), "END_GROUP"},
                             {Inst.getRetireOOO(), "OUT_OF_ORDER"},
                             {Inst.isOptimizableMove(), "MOVE"}})
    if (IsSet)
      outs() << ' ' << Name;
}

} // namespace

int dagmir::describeMain(int Count, char **Arguments) {
  const Architecture *Arch = findArchitecture(Count == 3 ? Arguments[1] : "");
  if (!Arch)
    return printTargetUsage("describe", " CPU");
  initializeTargets();
  Core Cpu(*Arch, Arguments[2]);
  for (MCInst Inst; readInstruction(Inst); outs() << '\n') {
    if (std::unique_ptr<mca::Instruction> Built = Cpu.build(Inst))
      print(Cpu, *Built);
    else
      outs() << "none";
  }
  return 0;
}
