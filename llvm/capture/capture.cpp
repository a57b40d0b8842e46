// Records every function of a module, and prints the `.dag` file.

#include "capture/entry.h"
#include "capture/function.h"
#include "capture/interception.h"
#include "capture/pipeline.h"
#include "common/targets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ModuleSlotTracker.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/AArch64TargetParser.h"

#include <deque>

using namespace llvm;
using namespace dagmir;

namespace {

struct Recorder : Observer {
  std::deque<FunctionRecord> Records;

  void beginFunction(FunctionLoweringInfo &Lowering) override {
    Records.emplace_back(Lowering);
  }
  void emit(const Scheduler &Schedule, Position At, Step Proceed) override {
    Records.back().addDag(Schedule, At, Proceed);
  }
  void split(MachineBasicBlock &Block, Position At) override {
    Records.back().noteSplit(Block, At);
  }
  void endFunction() override { Records.back().close(); }
};

/// On RISC-V `vscale_range` and llc's flags can promise longer vectors than the
/// features do. That shows in the widest fixed type that fits one register.
std::string promisedVectorLength(const TargetSubtargetInfo &Subtarget) {
  const TargetLowering &Lowering = *Subtarget.getTargetLowering();
  if (!Subtarget.getTargetTriple().isRISCV() ||
      !Lowering.isTypeLegal(MVT::nxv2i32))
    return "";
  const TargetRegisterClass *Single = Lowering.getRegClassFor(MVT::nxv2i32);
  for (unsigned Bits = 65536; Bits >= 64; Bits /= 2) {
    MVT Type = MVT::getVectorVT(MVT::i32, Bits / 32);
    if (!Lowering.isTypeLegal(Type) || Lowering.getRegClassFor(Type) != Single)
      continue;
    std::string Feature = "+zvl" + std::to_string(Bits) + "b";
    return Subtarget.checkFeatures(Feature) ? "" : Feature;
  }
  return "";
}

/// Some systems keep a register of AArch64 whatever the features say.
std::string platformRegister(const TargetSubtargetInfo &Subtarget) {
  const Triple &Triple = Subtarget.getTargetTriple();
  bool IsKept = Triple.isAArch64() && AArch64::isX18ReservedByDefault(Triple);
  return IsKept ? "+reserve-x18" : "";
}

/// ` cpu "name" features "+a,-b"`
std::string processorOf(const TargetSubtargetInfo &Subtarget) {
  std::string Features = featureChanges(Subtarget);
  for (const std::string &More :
       {promisedVectorLength(Subtarget), platformRegister(Subtarget)})
    if (!More.empty())
      Features += (Features.empty() ? "" : ",") + More;
  return (" cpu \"" + cpuName(Subtarget) + "\" features \"" + Features + "\"")
      .str();
}

class FileWriter {
public:
  FileWriter(const Module &Source, const std::deque<FunctionRecord> &Records)
      : Source(Source), Slots(&Source) {
    for (const FunctionRecord &Record : Records) {
      const MachineFunction &Function = Record.function();
      auto [Entry, IsNew] = Processors.try_emplace(&Function.getSubtarget());
      if (IsNew)
        Entry->second = processorOf(Function.getSubtarget());
      if (Functions.empty())
        DefaultProcessor = Entry->second;
      Draft &Out = Functions.emplace_back(Function);
      Out << "\nfunction ";
      // MIR gives a function that has only a number no name.
      if (Function.getName().empty())
        Out << "@\"\"";
      else
        Out.value(&Function.getFunction());
      Out << (Entry->second == DefaultProcessor ? "" : Entry->second) << " {\n";
      Out.append(Record.body()) << "}\n";
    }
  }

  void print(raw_ostream &Out, const Triple &Triple) {
    // Selection makes metadata of its own, which goes at the end of the IR.
    unsigned FirstNew = 0, EndOfNew = 0;
    Slots.setProcessHook(
        [&](AbstractSlotTrackerStorage *Numbers, const Module *, bool) {
          FirstNew = Numbers->getNextMetadataSlot();
          numberNewMetadata(*Numbers);
          EndOfNew = Numbers->getNextMetadataSlot();
        });
    std::string Text, Ir;
    raw_string_ostream TextStream(Text), IrStream(Ir);
    for (const Draft &Function : Functions)
      Function.print(TextStream, Slots);

    Source.print(IrStream, nullptr);
    ModuleSlotTracker::MachineMDNodeListType New;
    Slots.collectMDNodes(New, FirstNew, EndOfNew);
    sort(New, less_first());
    for (const MDNode *Node : make_second_range(New)) {
      Node->print(IrStream, Slots, &Source);
      IrStream << '\n';
    }

    Out << "dagmir 1\ntarget " << targetName(Triple) << DefaultProcessor
        << "\n\nir\n";
    for (StringRef Line : split(StringRef(Ir).rtrim(), '\n'))
      Out << (Line.empty() ? "|" : "| ") << Line << '\n';
    Out << Text;
  }

private:
  void numberNewMetadata(AbstractSlotTrackerStorage &Numbers) const {
    for (const Draft &Function : Functions)
      Function.forEachMetadata([&](const MDNode *Node) {
        // MIR writes these in place.
        if (!isa<DILocation, DIExpression>(Node))
          Numbers.createMetadataSlot(Node);
      });
  }

  const Module &Source;
  ModuleSlotTracker Slots;
  DenseMap<const TargetSubtargetInfo *, std::string> Processors;
  std::string DefaultProcessor;
  std::vector<Draft> Functions;
};

} // namespace

int dagmir::captureMain(int Count, char **Arguments) {
  Recorder Watcher;
  selectModule(Count, Arguments, Watcher,
               [&](const Module &Source, const Triple &Triple) {
                 FileWriter(Source, Watcher.Records).print(outs(), Triple);
               });
  return 0;
}
