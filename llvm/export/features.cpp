// Features and processors.

#include "export/sections.h"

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

  // The default processor is the first.
  StringRef Default = defaultCpu(Target.triple());
  for (bool IsDefault : {true, false})
    for (const auto &Cpu : Target.subtarget().getAllProcessorDescriptions())
      if ((Cpu.Key == Default) == IsDefault)
        printDefinition("cpu", Cpu.Key,
                        Cpu.Implies.getAsBitset() |
                            Cpu.TuneImplies.getAsBitset(),
                        Features);
}
