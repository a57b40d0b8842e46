// Features and processors.

#include "export/sections.h"

#include "llvm/TargetParser/AArch64TargetParser.h"

using namespace llvm;
using namespace dagmir;

namespace {

using FeatureTable = ArrayRef<SubtargetFeatureKV>;

void printDefinition(StringRef Keyword, StringRef Name,
                     const FeatureBitset &Bits, FeatureTable Features) {
  outs() << Keyword << ' ' << Name << (Bits.any() ? ":" : "");
  for (const SubtargetFeatureKV &Feature : Features)
    if (Bits.test(Feature.Value))
      outs() << ' ' << Feature.Key;
  outs() << '\n';
}

/// Prints what the feature implies first: a name is defined before its use.
void printFeature(const SubtargetFeatureKV &Feature, FeatureTable Features,
                  FeatureBitset &Printed) {
  if (Printed.test(Feature.Value))
    return;
  Printed.set(Feature.Value);
  FeatureBitset Implied = Feature.Implies.getAsBitset();
  for (const SubtargetFeatureKV &Other : Features)
    if (Implied.test(Other.Value))
      printFeature(Other, Features, Printed);
  printDefinition("feature", Feature.Key, Implied, Features);
}

/// The systems and environments that keep `x18` for themselves.
void printPlatformsWithRegister() {
  auto Try = [](StringRef Before, StringRef Name) {
    if (AArch64::isX18ReservedByDefault(Triple(Before + Name)))
      outs() << "triple " << Name << ": reserve-x18\n";
  };
  for (unsigned System : seq_inclusive<unsigned>(1, Triple::LastOSType))
    Try("aarch64-unknown-",
        System == Triple::MacOSX
            ? "macos"
            : Triple::getOSTypeName(Triple::OSType(System)));
  for (unsigned Kind : seq_inclusive<unsigned>(1, Triple::LastEnvironmentType))
    Try("aarch64-unknown-linux-",
        Triple::getEnvironmentTypeName(Triple::EnvironmentType(Kind)));
}

/// The processor's name, and those that stand for it.
std::vector<StringRef> namesOf(StringRef Cpu, const Probe &Target) {
  std::vector<StringRef> Names = {Cpu};
  if (Target.triple().isAArch64())
    for (const AArch64::Alias &Alias : AArch64::CpuAliases)
      if (Alias.Name == Cpu &&
          !Target.subtarget().isCPUStringValid(Alias.AltName))
        Names.push_back(Alias.AltName);
  return Names;
}

} // namespace

void dagmir::printFeatures(const Probe &Target) {
  FeatureTable Features = Target.subtarget().getAllProcessorFeatures();
  FeatureBitset Printed;
  for (const SubtargetFeatureKV &Feature : Features)
    printFeature(Feature, Features, Printed);

  for (StringRef Name : baselineFeatures(Target.triple()))
    outs() << "baseline " << Name << '\n';
  if (Target.triple().isARM() || Target.triple().isThumb())
    outs() << "triple thumb: thumb-mode\n";
  if (Target.triple().isAArch64())
    printPlatformsWithRegister();

  // The default processor is the first.
  StringRef Default = defaultCpu(Target.triple());
  for (bool IsDefault : {true, false})
    for (const auto &Cpu : Target.subtarget().getAllProcessorDescriptions())
      if ((Cpu.Key == Default) == IsDefault)
        for (StringRef Name : namesOf(Cpu.Key, Target))
          printDefinition("cpu", Name,
                          Cpu.Implies.getAsBitset() |
                              Cpu.TuneImplies.getAsBitset(),
                          Features);
}
