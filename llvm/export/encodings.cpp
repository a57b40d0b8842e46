// Prints how a target's registers and instructions are encoded.

#include "export/codec.h"
#include "export/entry.h"

#include "llvm/TargetParser/RISCVISAInfo.h"

// The AArch64 library defines these, but its headers are not installed.
namespace llvm::AArch64 {
int getSVEPseudoMap(uint16_t Opcode);
int getSMEPseudoMap(uint16_t Opcode);
} // namespace llvm::AArch64

using namespace llvm;
using namespace dagmir;

static void printRegisterNumbers(const Probe &Target) {
  const TargetRegisterInfo &Registers = Target.registers();
  for (unsigned Register : seq(1u, Registers.getNumRegs())) {
    if (Registers.isArtificial(Register))
      continue;
    outs() << "register " << Target.registerName(Register) << " = "
           << Registers.getEncodingValue(Register);
    if (int64_t Dwarf = Registers.getDwarfRegNum(Register, true); Dwarf >= 0)
      outs() << " dwarf(" << Dwarf << ')';
    outs() << '\n';
  }
}

/// In the order, and with the versions, that an object's attributes have.
static void printRiscvExtensions(const Probe &Target) {
  RISCVISAUtils::OrderedExtensionMap All;
  for (const auto &Feature : Target.subtarget().getAllProcessorFeatures()) {
    // A few are valid only beside vectors or floating point.
    for (const char *Base : {"+i", "+v"}) {
      auto Set = RISCVISAInfo::parseFeatures(
          64, {Base, "+" + std::string(Feature.Key)});
      if (Set)
        All.insert((*Set)->getExtensions().begin(),
                   (*Set)->getExtensions().end());
      else
        consumeError(Set.takeError());
    }
  }
  outs() << "&[\n";
  for (const auto &[Name, Version] : All) {
    std::string Feature = RISCVISAInfo::getTargetFeatureForExtension(Name);
    replace(Feature, '-', '_');
    outs() << "    (feature::" << StringRef(Feature).upper() << ", \"" << Name
           << Version.Major << 'p' << Version.Minor << "\"),\n";
  }
  outs() << "]\n";
}

/// The real opcode of each pseudo for SVE or SME that has a number.
static void printAArch64Pseudos(const Probe &Target) {
  const TargetInstrInfo &Opcodes = Target.instructions();
  outs() << "&[\n";
  for (unsigned Opcode : seq(Opcodes.getNumOpcodes())) {
    int Real = std::max(AArch64::getSVEPseudoMap(Opcode),
                        AArch64::getSMEPseudoMap(Opcode));
    auto IsNumber = [&](unsigned At) {
      return !Target.slotClass({Opcode, At});
    };
    if (Real >= 0 && unsigned(Real) < Opcodes.getNumOpcodes() &&
        any_of(seq(Opcodes.get(Opcode).getNumOperands()), IsNumber))
      outs() << "    (" << Opcodes.getName(Opcode) << ", "
             << Opcodes.getName(Real) << "),\n";
  }
  outs() << "]\n";
}

int dagmir::encodingsMain(int Count, char **Arguments) {
  StringRef Name = Count == 2 ? Arguments[1] : "";
  if (!is_contained({"x86_64", "aarch64", "riscv64", "x86_64-forms",
                     "x86_64-samples", "aarch64-pseudos", "riscv64-extensions"},
                    Name)) {
    errs() << "usage: dagmir-llvm encodings x86_64|aarch64|riscv64|"
              "x86_64-forms|x86_64-samples|aarch64-pseudos|"
              "riscv64-extensions\n";
    return 2;
  }
  initializeTargets();
  auto [Machine, Part] = Name.split('-');
  Probe Target(*findArchitecture(Machine));
  outs() << (Part == "extensions" || Part == "pseudos" ? "//" : "#")
         << " Generated from LLVM 22 by `dagmir-llvm encodings " << Name
         << "`. Do not edit.\n";
  if (Part == "extensions") {
    printRiscvExtensions(Target);
  } else if (Part == "pseudos") {
    printAArch64Pseudos(Target);
  } else if (Part == "samples") {
    printX86Samples(Target);
  } else if (Part == "forms") {
    printX86Forms(Target);
  } else {
    outs() << "dagmir-encodings 1\n";
    printRegisterNumbers(Target);
    if (!Target.triple().isX86())
      printFields(Target);
  }
  return 0;
}
