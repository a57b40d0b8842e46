#include "capture/shell.h"

#include "capture/draft.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MIRYamlMapping.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace dagmir;

namespace {

/// Has LLVM's YAML traits name one value of an enumeration.
template <typename Enumeration> struct Named {
  Enumeration Value;
};

} // namespace

template <typename Enumeration>
struct llvm::yaml::MappingTraits<Named<Enumeration>> {
  static void mapping(IO &Stream, Named<Enumeration> &Entry) {
    Stream.mapRequired("name", Entry.Value);
  }
};

/// The lines of a YAML mapping, without the document's markers.
template <typename Mapping> static std::string yamlOf(Mapping &&Value) {
  std::string Text;
  raw_string_ostream Stream(Text);
  yaml::Output Document(Stream);
  Document << Value;
  return StringRef(Text).drop_front(3).rsplit("\n...").first.trim().str();
}

template <typename Enumeration> static std::string nameOf(Enumeration Value) {
  std::string Line = yamlOf(Named<Enumeration>{Value});
  return StringRef(Line).split(':').second.trim().str();
}

static void writeProperties(Draft &Out, const MachineFunction &Function,
                            bool HadCalls) {
  const MachineFrameInfo &Frame = Function.getFrameInfo();
  const std::pair<bool, const char *> All[] = {
      {Function.getFunction().hasFnAttribute(Attribute::StrictFP), "strictfp"},
      {Function.exposesReturnsTwice(), "exposesReturnsTwice"},
      {Function.hasWinCFI(), "hasWinCFI"},
      {Function.hasFakeUses(), "hasFakeUses"},
      {Function.callsEHReturn(), "callsEHReturn"},
      {Function.callsUnwindInit(), "callsUnwindInit"},
      {Function.hasEHContTarget(), "hasEHContTarget"},
      {Function.hasEHScopes(), "hasEHScopes"},
      {Function.hasEHFunclets(), "hasEHFunclets"},
      {Function.useDebugInstrRef(), "debugInstrRef"},
      {Frame.isFrameAddressTaken(), "isFrameAddressTaken"},
      {Frame.isReturnAddressTaken(), "isReturnAddressTaken"},
      {Frame.hasStackMap(), "hasStackMap"},
      {Frame.hasPatchPoint(), "hasPatchPoint"},
      {Frame.adjustsStack(), "adjustsStack"},
      {HadCalls, "hasCalls"},
      {Frame.hasOpaqueSPAdjustment(), "hasOpaqueSPAdjustment"},
      {Frame.hasVAStart(), "hasVAStart"},
      {Frame.hasMustTailInVarArgFunc(), "hasMustTailInVarArgFunc"},
      {Frame.hasTailCall(), "hasTailCall"},
  };
  SmallVector<StringRef> Words = {"lenient"};
  for (auto [Holds, Word] : All)
    if (Holds)
      Words.push_back(Word);
  Out << "  properties " << join(Words, ", ") << '\n';
}

static void keepFrame(Draft &Out, const MachineFrameInfo &Frame) {
  Out << "  keep frameInfo\n  | maxAlignment: " << Frame.getMaxAlign().value();
  if (Frame.hasStackProtectorIndex())
    (Out << "\n  | stackProtector: '").slot(Frame.getStackProtectorIndex())
        << '\'';
  if (Frame.hasFunctionContextIndex())
    (Out << "\n  | functionContext: '").slot(Frame.getFunctionContextIndex())
        << '\'';
  if (Frame.isMaxCallFrameSizeComputed())
    Out << "\n  | maxCallFrameSize: " << Frame.getMaxCallFrameSize();
  Out << '\n';
}

static void keepCalleeSaved(Draft &Out, const MachineRegisterInfo &Registers) {
  if (!Registers.isUpdatedCSRsInitialized())
    return;
  ListSeparator Comma;
  Out << "  keep calleeSavedRegisters | [ ";
  for (const MCPhysReg *Reg = Registers.getCalleeSavedRegs(); *Reg; ++Reg)
    (Out << StringRef(Comma) << '\'').reg(*Reg) << '\'';
  Out << " ]\n";
}

static void keepEntryValues(Draft &Out, const MachineFunction &Function) {
  StringRef Opening = "  keep entry_values\n";
  for (const auto &Variable : Function.getEntryValueVariableDbgInfo()) {
    Out << std::exchange(Opening, "") << "  | - { entry-value-register: '";
    Out.reg(Variable.getEntryValueRegister());
    (Out << "', debug-info-variable: '").metadata(Variable.Var);
    (Out << "', debug-info-expression: '").metadata(Variable.Expr);
    (Out << "', debug-info-location: '").metadata(Variable.Loc) << "' }\n";
  }
}

static void keepTargetInfo(Draft &Out, const MachineFunction &Function) {
  std::unique_ptr<yaml::MachineFunctionInfo> Info(
      Function.getTarget().convertFuncInfoToYAML(Function));
  std::string Text = Info ? yamlOf(Info) : "";
  if (Text.empty() || Text == "{}")
    return;
  Out << "  keep machineFunctionInfo\n";
  for (StringRef Line : split(Text, '\n'))
    Out << "  | " << Line.rtrim() << '\n';
}

static void writeStackObject(Draft &Out, const MachineFrameInfo &Frame,
                             int Index,
                             const MachineFunction::VariableDbgInfo *Variable) {
  Attributes Fields((Out << "  stack ").slot(Index));
  const AllocaInst *Source = Frame.getObjectAllocation(Index);
  bool IsFixed = Frame.isFixedObjectIndex(Index);
  if (!IsFixed && Source && Source->hasName())
    Fields.add("name ").quoted(Source->getName());
  if (Frame.isSpillSlotObjectIndex(Index))
    Fields.add("type spill-slot");
  if (!IsFixed && Frame.isVariableSizedObjectIndex(Index))
    Fields.add("type variable-sized");
  else
    Fields.add("size ") << uint64_t(Frame.getObjectSize(Index));
  if (int64_t Offset = Frame.getObjectOffset(Index))
    Fields.add("offset ") << Offset;
  Fields.add("alignment ") << Frame.getObjectAlign(Index).value();
  if (uint8_t Stack = Frame.getStackID(Index))
    Fields.add("stack-id ") << nameOf(TargetStackID::Value(Stack));
  if (IsFixed && !Frame.isSpillSlotObjectIndex(Index)) {
    if (Frame.isImmutableObjectIndex(Index))
      Fields.add("isImmutable true");
    if (Frame.isAliasedObjectIndex(Index))
      Fields.add("isAliased true");
  }
  if (Variable) {
    Fields.add("debug-info-variable \"").metadata(Variable->Var) << '"';
    Fields.add("debug-info-expression \"").metadata(Variable->Expr) << '"';
    Fields.add("debug-info-location \"").metadata(Variable->Loc) << '"';
  }
}

static void writeStack(Draft &Out, const MachineFunction &Function) {
  // MIR has room for one variable in each object.
  DenseMap<int, const MachineFunction::VariableDbgInfo *> Variables;
  for (const auto &Variable : Function.getInStackSlotVariableDbgInfo())
    Variables.try_emplace(Variable.getStackSlot(), &Variable);
  const MachineFrameInfo &Frame = Function.getFrameInfo();
  for (int Index : seq(Frame.getObjectIndexBegin(), Frame.getObjectIndexEnd()))
    if (!Frame.isDeadObjectIndex(Index)) {
      writeStackObject(Out, Frame, Index, Variables.lookup(Index));
      Out << '\n';
    }
}

static void writeJumpTables(Draft &Out, const MachineJumpTableInfo &Tables) {
  Out << "  jump-table-kind " << nameOf(Tables.getEntryKind()) << '\n';
  for (auto [Number, Table] : enumerate(Tables.getJumpTables())) {
    ListSeparator Comma;
    Out << "  jump-table %jump-table." << Number << " = ";
    for (const MachineBasicBlock *Block : Table.MBBs)
      (Out << StringRef(Comma)).block(Block);
    Out << '\n';
  }
}

void dagmir::writeShell(Draft &Out, const MachineFunction &Function,
                        bool HadCalls) {
  writeProperties(Out, Function, HadCalls);
  Out << "  keep alignment | " << Function.getAlignment().value() << '\n';
  keepFrame(Out, Function.getFrameInfo());
  keepCalleeSaved(Out, Function.getRegInfo());
  keepEntryValues(Out, Function);
  keepTargetInfo(Out, Function);
  writeStack(Out, Function);
  if (const MachineJumpTableInfo *Tables = Function.getJumpTableInfo())
    if (!Tables->isEmpty())
      writeJumpTables(Out, *Tables);
}
