// One processor as llvm-mca sees it.

#pragma once

#include "export/probe.h"

#include "llvm/MC/MCInstrAnalysis.h"
#include "llvm/MCA/InstrBuilder.h"

namespace dagmir {

class Core : public Probe {
public:
  Core(const Architecture &Arch, llvm::StringRef Cpu);

  const llvm::MCSchedModel &model() const {
    return subtarget().getSchedModel();
  }
  const llvm::MCInstrAnalysis &analysis() const { return *Analysis; }

  /// Built afresh, so that no earlier instruction has a say. Null if the
  /// processor has no model for it.
  std::unique_ptr<llvm::mca::Instruction> build(const llvm::MCInst &Inst);

private:
  std::unique_ptr<llvm::MCInstrAnalysis> Analysis;
  std::unique_ptr<llvm::mca::InstrumentManager> Instruments;
  std::unique_ptr<llvm::mca::InstrPostProcess> PostProcess;
  std::unique_ptr<llvm::mca::InstrBuilder> Builder;
};

/// Reads a line of standard input: an opcode's number, then `r5` for a register
/// or a number for an immediate. False at the end of the input.
bool readInstruction(llvm::MCInst &Inst);

} // namespace dagmir
