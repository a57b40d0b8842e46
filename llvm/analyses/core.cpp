#include "analyses/core.h"

#include "llvm/MC/TargetRegistry.h"

#include <iostream>
#include <sstream>

extern "C" void LLVMInitializeX86TargetMCA();

using namespace llvm;
using namespace dagmir;

static constexpr unsigned CallLatency = 100;

Core::Core(const Architecture &Arch, StringRef Cpu)
    : Probe(Arch, {Cpu.str(), ""}) {
  LLVMInitializeX86TargetMCA();
  std::string Error;
  const Target *Target = TargetRegistry::lookupTarget(triple(), Error);
  Analysis.reset(Target->createMCInstrAnalysis(&instructions()));
  PostProcess.reset(
      Target->createInstrPostProcess(subtarget(), instructions()));
  Instruments =
      std::make_unique<mca::InstrumentManager>(subtarget(), instructions());
  Builder = std::make_unique<mca::InstrBuilder>(subtarget(), instructions(),
                                                registers(), Analysis.get(),
                                                *Instruments, CallLatency);
}

std::unique_ptr<mca::Instruction> Core::build(const MCInst &Inst) {
  Builder->clear();
  auto Built = Builder->createInstruction(Inst, {});
  if (errorToBool(Built.takeError()))
    return nullptr;
  // LLVM erases the def of RSP from a push or pop, even if there is none.
  StringRef Name = instructions().getName(Inst.getOpcode());
  bool IsSafe = !(Name.starts_with("PUSH") || Name.starts_with("POP")) ||
                any_of((*Built)->getDefs(), [&](const mca::WriteState &Def) {
                  return registerName(Def.getRegisterID()) == "rsp";
                });
  if (PostProcess && IsSafe)
    PostProcess->postProcessInstruction(**Built, Inst);
  return std::move(*Built);
}

bool dagmir::readInstruction(MCInst &Inst) {
  std::string Line, Word;
  if (!std::getline(std::cin, Line))
    return false;
  std::istringstream Words(Line);
  unsigned Opcode = 0;
  Words >> Opcode;
  Inst = MCInst();
  Inst.setOpcode(Opcode);
  while (Words >> Word)
    Inst.addOperand(Word[0] == 'r'
                        ? MCOperand::createReg(std::stoul(Word.substr(1)))
                        : MCOperand::createImm(std::stoll(Word)));
  return true;
}
