// Prints a processor's timing model. The format is in docs/timing.md.

#include "analyses/entry.h"
#include "analyses/variants.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <map>
#include <set>

using namespace llvm;
using namespace dagmir;

namespace {

constexpr size_t LongestList = 400;

StringRef resourceName(const MCSchedModel &Model, unsigned Number) {
  return Model.getProcResource(Number)->Name;
}

void printLimit(StringRef Statement, int Value) {
  if (Value > 0)
    outs() << Statement << ' ' << Value << '\n';
}

void printPipeline(const MCSchedModel &Model) {
  MCExtraProcessorInfo Extra{};
  if (Model.hasExtraProcessorInfo())
    Extra = Model.getExtraProcessorInfo();
  printLimit("issue-width", Model.IssueWidth);
  if (!Model.isOutOfOrder())
    return;
  printLimit("reorder-buffer", Extra.ReorderBufferSize
                                   ? Extra.ReorderBufferSize
                                   : Model.MicroOpBufferSize);
  printLimit("retire-width", Extra.MaxRetirePerCycle);
  printLimit("load-queue",
             Model.getProcResource(Extra.LoadQueueID)->BufferSize);
  printLimit("store-queue",
             Model.getProcResource(Extra.StoreQueueID)->BufferSize);
}

void printResource(const MCSchedModel &Model,
                   const MCProcResourceDesc &Resource) {
  outs() << (Resource.SubUnitsIdxBegin ? "group " : "unit ") << Resource.Name;
  if (!Resource.SubUnitsIdxBegin && Resource.NumUnits != 1)
    outs() << " count(" << Resource.NumUnits << ')';
  if (Resource.BufferSize >= 0)
    outs() << " buffer(" << Resource.BufferSize << ')';
  if (const unsigned *Members = Resource.SubUnitsIdxBegin) {
    outs() << ':';
    for (unsigned Member : std::set(Members, Members + Resource.NumUnits))
      outs() << ' ' << resourceName(Model, Member);
  }
  outs() << '\n';
}

void printResources(const MCSchedModel &Model) {
  auto Resources = ArrayRef(Model.ProcResourceTable, Model.NumProcResourceKinds)
                       .drop_front();
  for (bool IsGroup : {false, true})
    for (const MCProcResourceDesc &Resource : Resources)
      if (bool(Resource.SubUnitsIdxBegin) == IsGroup)
        printResource(Model, Resource);
  for (const MCProcResourceDesc &Resource : Resources)
    if (Resource.SuperIdx)
      outs() << "super " << Resource.Name << " = "
             << resourceName(Model, Resource.SuperIdx) << '\n';
}

void printRegisterFiles(const Core &Cpu) {
  if (!Cpu.model().hasExtraProcessorInfo())
    return;
  const MCExtraProcessorInfo &Extra = Cpu.model().getExtraProcessorInfo();
  for (unsigned Number = 1; Number < Extra.NumRegisterFiles; ++Number) {
    const MCRegisterFileDesc &File = Extra.RegisterFiles[Number];
    if (!File.NumRegisterCostEntries)
      continue;
    outs() << "register-file size(" << File.NumPhysRegs << ')';
    if (File.MaxMovesEliminatedPerCycle)
      outs() << " moves(" << File.MaxMovesEliminatedPerCycle << ')';
    outs() << (File.AllowZeroMoveEliminationOnly ? " zero-moves-only:" : ":");
    ListSeparator Comma(",");
    for (const MCRegisterCostEntry &Entry :
         ArrayRef(Extra.RegisterCostTable + File.RegisterCostEntryIdx,
                  File.NumRegisterCostEntries))
      outs() << Comma << ' '
             << Cpu.className(Cpu.registers().getRegClass(Entry.RegisterClassID))
             << " cost(" << Entry.Cost << ')'
             << (Entry.AllowMoveElimination ? " eliminates" : "");
    outs() << '\n';
  }
}

std::string spellCost(const Core &Cpu, const MCSchedClassDesc &Class) {
  const MCSubtargetInfo &Info = Cpu.subtarget();
  auto Suffix = [](unsigned Number, unsigned Implied) {
    return Number == Implied ? "" : ":" + utostr(Number);
  };
  std::vector<std::string> Writes, Uses, Advances;
  for (unsigned Def : seq<unsigned>(Class.NumWriteLatencyEntries)) {
    const MCWriteLatencyEntry &Write = *Info.getWriteLatencyEntry(&Class, Def);
    Writes.push_back((Write.Cycles < 0 ? "unknown" : itostr(Write.Cycles)) +
                     Suffix(Write.WriteResourceID, 0));
  }
  for (const MCWriteProcResEntry &Use : make_range(
           Info.getWriteProcResBegin(&Class), Info.getWriteProcResEnd(&Class)))
    if (Use.ReleaseAtCycle)
      Uses.push_back(resourceName(Cpu.model(), Use.ProcResourceIdx).str() +
                     Suffix(Use.ReleaseAtCycle, 1));
  for (const MCReadAdvanceEntry &Read : Info.getReadAdvanceEntries(Class))
    Advances.push_back(utostr(Read.UseIdx) + "=" + itostr(Read.Cycles) +
                       Suffix(Read.WriteResourceID, 0));

  auto Group = [](const std::string &Name,
                  const std::vector<std::string> &Items) {
    return Items.empty() ? "" : " " + Name + "(" + join(Items, " ") + ")";
  };
  return (Class.NumMicroOps == 1
              ? ""
              : Group("micro-ops", {utostr(Class.NumMicroOps)})) +
         Group("writes", Writes) + Group("uses", Uses) +
         Group("advance", Advances) + (Class.BeginGroup ? " begin-group" : "") +
         (Class.EndGroup ? " end-group" : "") +
         (Class.RetireOOO ? " out-of-order" : "");
}

void printCostsAndTimes(Core &Cpu) {
  // A release build of LLVM keeps no names for its scheduling classes.
  std::map<std::string, std::string> CostNames;
  auto CostOf = [&](unsigned Class) {
    std::string Text = spellCost(Cpu, *Cpu.model().getSchedClassDesc(Class));
    auto [Entry, IsNew] =
        CostNames.try_emplace(Text, "c" + utostr(CostNames.size()));
    if (IsNew)
      outs() << "cost " << Entry->second << Text << '\n';
    return Entry->second;
  };

  using Rules = std::vector<std::string>;
  MapVector<Rules, std::vector<std::string>, std::map<Rules, unsigned>> Lists;
  for (unsigned Opcode : seq<unsigned>(TargetOpcode::GENERIC_OP_END + 1,
                                       Cpu.instructions().getNumOpcodes())) {
    std::vector<std::string> &Lines = Lists[timeRules(Cpu, Opcode, CostOf)];
    if (Lines.empty() || Lines.back().size() > LongestList)
      Lines.emplace_back();
    Lines.back() += " " + Cpu.instructions().getName(Opcode).str();
  }
  outs() << '\n';
  for (const auto &[Heads, Lines] : Lists)
    for (const std::string &Line : Lines)
      for (const std::string &Head : Heads)
        if (Head != "none")
          outs() << "time " << Head << ':' << Line << '\n';
}

} // namespace

int dagmir::modelMain(int Count, char **Arguments) {
  const Architecture *Arch = findArchitecture(Count == 3 ? Arguments[1] : "");
  if (!Arch)
    return printTargetUsage("model", " CPU");
  initializeTargets();
  Core Cpu(*Arch, Arguments[2]);
  if (!Cpu.subtarget().isCPUStringValid(Arguments[2]) ||
      !Cpu.model().hasInstrSchedModel())
    fail(Twine("LLVM has no scheduling model for ") + Arguments[2]);

  outs() << "# Generated from LLVM 22 by `dagmir-llvm model " << Arch->Name
         << ' ' << Arguments[2] << "`. Do not edit.\n"
         << "dagmir-timing 1\ncpu " << Arguments[2] << '\n';
  printPipeline(Cpu.model());
  printResources(Cpu.model());
  printRegisterFiles(Cpu);
  outs() << '\n';
  printCostsAndTimes(Cpu);
  return 0;
}
