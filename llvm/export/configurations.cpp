#include "export/configurations.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/TargetParser/RISCVISAInfo.h"

#include <random>

using namespace llvm;
using namespace dagmir;

static bool isRiscvInstructionSet(const MCSubtargetInfo &Any,
                                  const FeatureBitset &Bits) {
  std::vector<std::string> Extensions;
  for (const SubtargetFeatureKV &Feature : Any.getAllProcessorFeatures())
    if (Bits.test(Feature.Value) &&
        RISCVISAInfo::isSupportedExtensionFeature(Feature.Key))
      Extensions.push_back("+" + std::string(Feature.Key));
  return !errorToBool(RISCVISAInfo::parseFeatures(64, Extensions).takeError());
}

/// A generation is a feature, but no processor has two or can change its own.
static bool keepsAmdgpuGeneration(const MCSubtargetInfo &Any, StringRef Cpu,
                                  const FeatureBitset &Bits) {
  FeatureBitset Changed = Bits ^ describedFeatures(Any, Cpu, "");
  for (StringRef Name : {"southern-islands", "sea-islands", "volcanic-islands",
                         "gfx9", "gfx10", "gfx11", "gfx12"})
    if (Changed.test(featureNumber(Any, Name)))
      return false;
  return true;
}

/// Leaves out what makes no sense. For most of it LLVM would end the process.
static bool isAccepted(const MCSubtargetInfo &Any,
                       const Configuration &Config) {
  FeatureBitset Bits = describedFeatures(Any, Config.Cpu, Config.Features);
  auto Has = [&](StringRef Name) {
    return Bits.test(featureNumber(Any, Name));
  };
  switch (Any.getTargetTriple().getArch()) {
  case Triple::x86_64:
    return Has("64bit") && Has("64bit-mode") && !Has("32bit-mode") &&
           !Has("16bit-mode");
  case Triple::riscv64:
    return Has("64bit") && !Has("32bit") && Has("i") && !Has("e") &&
           isRiscvInstructionSet(Any, Bits);
  case Triple::arm:
    return (Has("thumb-mode") || !Has("noarm")) && !Has("execute-only");
  case Triple::amdgcn:
    return keepsAmdgpuGeneration(Any, Config.Cpu, Bits) &&
           !Has("wavefrontsize16") &&
           !(Has("wavefrontsize32") && Has("wavefrontsize64"));
  default:
    return true;
  }
}

std::vector<Configuration>
dagmir::sampleConfigurations(const Architecture &Arch, Mixing Pool,
                             unsigned MixCount, unsigned Seed) {
  Probe Default(Arch);
  const MCSubtargetInfo &Any = Default.subtarget();

  std::vector<Configuration> Samples;
  for (const SubtargetSubTypeKV &Cpu : Any.getAllProcessorDescriptions())
    if (isAccepted(Any, {Cpu.Key, ""}))
      Samples.push_back({Cpu.Key, ""});
  size_t CpuCount = Samples.size();

  SmallVector<StringRef> Conditions;
  Arch.Conditions.split(Conditions, ' ');
  ArrayRef<SubtargetFeatureKV> All = Any.getAllProcessorFeatures();

  // The standard fixes this engine's output, but not that of distributions.
  std::mt19937 Random(Seed);
  while (Samples.size() < CpuCount + MixCount) {
    Configuration Mix;
    Mix.Cpu = Random() % 2 ? Samples[Random() % CpuCount].Cpu
                           : defaultCpu(Default.triple()).str();
    std::vector<std::string> Changes;
    for (unsigned Left = 1 + Random() % 6; Left; --Left) {
      StringRef Name = Conditions[Random() % Conditions.size()];
      if (Pool == Mixing::AnyFeature && Random() % 2)
        Name = All[Random() % All.size()].Key;
      Changes.push_back((Random() % 4 ? "+" : "-") + Name.str());
    }
    Mix.Features = join(Changes, ",");
    if (isAccepted(Any, Mix))
      Samples.push_back(std::move(Mix));
  }
  return Samples;
}
