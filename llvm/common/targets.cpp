#include "common/targets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/raw_ostream.h"

using namespace llvm;

void dagmir::initializeTargets() {
#define INITIALIZE(Name)                                                       \
  LLVMInitialize##Name##TargetInfo();                                          \
  LLVMInitialize##Name##Target();                                              \
  LLVMInitialize##Name##TargetMC();                                            \
  LLVMInitialize##Name##AsmPrinter();                                          \
  LLVMInitialize##Name##AsmParser();
  INITIALIZE(X86)
  INITIALIZE(AArch64)
  INITIALIZE(RISCV)
  INITIALIZE(ARM)
  INITIALIZE(AMDGPU)
#undef INITIALIZE
}

void dagmir::fail(const Twine &Message) {
  errs() << "error: " << Message << '\n';
  std::exit(1);
}

StringRef dagmir::typeName(MVT Type) {
  if (Type == MVT::Untyped)
    return "untyped";
  switch (Type.SimpleTy) {
#define GET_VT_ATTR(Name, ...)                                                 \
  case MVT::Name:                                                              \
    return #Name;
#include "llvm/CodeGen/GenVT.inc"
#undef GET_VT_ATTR
  default:
    fail("a value type has no name");
  }
}

StringRef dagmir::defaultCpu(const Triple &Triple) {
  return Triple.isRISCV() ? "generic-rv64" : "generic";
}

std::vector<StringRef> dagmir::baselineFeatures(const Triple &Triple) {
  if (Triple.isX86())
    return {"64bit-mode", "sse2"};
  if (Triple.isRISCV())
    return {"64bit"};
  return {};
}

StringRef dagmir::cpuName(const MCSubtargetInfo &Subtarget) {
  StringRef Name = Subtarget.getCPU();
  return Subtarget.isCPUStringValid(Name)
             ? Name
             : defaultCpu(Subtarget.getTargetTriple());
}

FeatureBitset dagmir::describedFeatures(const MCSubtargetInfo &Any,
                                        StringRef Cpu, StringRef Changes) {
  std::string List;
  for (StringRef Name : baselineFeatures(Any.getTargetTriple()))
    List += "+" + Name.str() + ",";
  MCSubtargetInfo Scratch(Any);
  Scratch.setDefaultFeatures(Cpu, Cpu, List + Changes.str());
  return Scratch.getFeatureBits();
}

std::string dagmir::featureChanges(const MCSubtargetInfo &Subtarget) {
  FeatureBitset Before = describedFeatures(Subtarget, cpuName(Subtarget), "");
  std::vector<std::string> Changes;
  // Removals come first because they also remove whatever implies them.
  for (bool IsOn : {false, true})
    for (const auto &Feature : Subtarget.getAllProcessorFeatures())
      if (Subtarget.hasFeature(Feature.Value) == IsOn &&
          Before.test(Feature.Value) != IsOn)
        Changes.push_back((IsOn ? "+" : "-") + std::string(Feature.Key));
  return join(Changes, ",");
}
