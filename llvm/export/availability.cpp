// The features that each opcode needs.
//
// LLVM only says whether an opcode is available with a set of features, so the
// smallest such sets are searched for.

#include "export/codec.h"
#include "export/sections.h"

#include <set>

// The libraries of llvm-exegesis define these.
namespace llvm::X86_MC {
bool isOpcodeAvailable(unsigned Opcode, const FeatureBitset &Features);
}
namespace llvm::AArch64_MC {
bool isOpcodeAvailable(unsigned Opcode, const FeatureBitset &Features);
}
namespace llvm::RISCV_MC {
bool isOpcodeAvailable(unsigned Opcode, const FeatureBitset &Features);
}

using namespace llvm;
using namespace dagmir;

namespace {

class Search {
public:
  Search(const Probe &Target, unsigned Opcode)
      : Features(Target.subtarget().getAllProcessorFeatures()), Opcode(Opcode),
        Ask(Target.triple().isRISCV() ? RISCV_MC::isOpcodeAvailable
                                      : AArch64_MC::isOpcodeAvailable) {}

  /// Conditions, of which one must hold. An empty one always does.
  std::set<std::string> run() {
    FeatureBitset All;
    for (const SubtargetFeatureKV &Feature : Features)
      // AArch64's `all` would do for any opcode.
      if (StringRef(Feature.Key) != "all")
        All.set(Feature.Value);
    if (Ask(Opcode, All)) {
      explore(All, "");
      return Found;
    }
    for (const SubtargetFeatureKV &Feature : Features)
      explore(FeatureBitset(All).reset(Feature.Value),
              " !" + std::string(Feature.Key));
    return Found;
  }

private:
  /// Any other smallest set lacks a member of the one that is found.
  void explore(const FeatureBitset &Allowed, const std::string &Forbidden) {
    if (!Ask(Opcode, Allowed) || !Explored.insert(Allowed).second)
      return;
    FeatureBitset Least = Allowed;
    for (const SubtargetFeatureKV &Feature : Features)
      if (FeatureBitset Less = FeatureBitset(Least).reset(Feature.Value);
          Ask(Opcode, Less))
        Least = Less;
    std::string Text = Forbidden;
    for (const SubtargetFeatureKV &Feature : Features)
      if (Least.test(Feature.Value)) {
        // Every processor of the target has this one.
        if (StringRef(Feature.Key) != "64bit")
          Text += " " + std::string(Feature.Key);
        explore(FeatureBitset(Allowed).reset(Feature.Value), Forbidden);
      }
    Found.insert(Text);
  }

  ArrayRef<SubtargetFeatureKV> Features;
  unsigned Opcode;
  bool (*Ask)(unsigned, const FeatureBitset &);
  std::set<FeatureBitset> Explored;
  std::set<std::string> Found;
};

} // namespace

bool dagmir::isX86OpcodeFor64Bits(const Probe &Target, unsigned Opcode) {
  return X86_MC::isOpcodeAvailable(Opcode, Target.subtarget().getFeatureBits());
}

void dagmir::printAvailability(const Probe &Target) {
  if (Target.triple().isX86()) {
    printX86Modes(Target);
    return;
  }
  if (Target.triple().isRISCV())
    outs() << "mode 64bit\n";
  const TargetInstrInfo &Opcodes = Target.instructions();
  std::map<std::string, std::string> ByCondition;
  for (unsigned Opcode : seq(Opcodes.getNumOpcodes()))
    for (const std::string &Condition : Search(Target, Opcode).run())
      ByCondition[Condition] += " " + Opcodes.getName(Opcode).str();
  ByCondition.erase("");
  for (const auto &[Condition, Names] : ByCondition)
    outs() << "available" << Names << " if" << Condition << '\n';
}
