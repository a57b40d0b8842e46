// Live LLVM subtargets to ask questions of.

#pragma once

#include "common/targets.h"

#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace dagmir {

struct Architecture {
  llvm::StringRef Name;
  llvm::StringRef Triple;
  /// The features on which a class may depend, separated by spaces.
  llvm::StringRef Conditions;
  /// How many random mixes of them it takes to see every case.
  unsigned MixCount;
};

/// Null if there is no such architecture.
const Architecture *findArchitecture(llvm::StringRef Name);

/// Says how to call a subcommand that takes a target. Returns exit status 2.
int printTargetUsage(llvm::StringRef Subcommand, llvm::StringRef More = "");

struct Configuration {
  std::string Cpu;
  std::string Features;
};

/// The classes of a type. Those of an illegal type are usually null.
struct TypeClasses {
  const llvm::TargetRegisterClass *Uniform = nullptr;
  const llvm::TargetRegisterClass *Divergent = nullptr;
  bool IsLegal = false;
};

struct SlotPlace {
  unsigned Opcode;
  unsigned Operand;
};

class Probe {
public:
  explicit Probe(const Architecture &Arch, Configuration Config = {});
  ~Probe();

  const llvm::TargetSubtargetInfo &subtarget() const { return *Subtarget; }
  const llvm::Triple &triple() const { return Subtarget->getTargetTriple(); }
  const llvm::TargetInstrInfo &instructions() const {
    return *Subtarget->getInstrInfo();
  }
  const llvm::TargetRegisterInfo &registers() const {
    return *Subtarget->getRegisterInfo();
  }

  TypeClasses typeClasses(llvm::MVT Type) const;
  const llvm::TargetRegisterClass *slotClass(SlotPlace Slot) const;
  /// The slots that have a class on some subtarget.
  std::vector<SlotPlace> classedSlots() const;
  llvm::ArrayRef<llvm::MCPhysReg> roundingRegisters() const;
  std::vector<llvm::MCPhysReg> scratchRegisters() const;

  std::string registerName(unsigned Register) const;
  /// "none" for null.
  std::string className(const llvm::TargetRegisterClass *Class) const;

private:
  std::unique_ptr<llvm::LLVMContext> Context;
  std::unique_ptr<llvm::Module> Module;
  std::unique_ptr<llvm::TargetMachine> Machine;
  const llvm::TargetSubtargetInfo *Subtarget;
};

/// LLVM's number for a feature.
unsigned featureNumber(const llvm::MCSubtargetInfo &Any, llvm::StringRef Name);

} // namespace dagmir
