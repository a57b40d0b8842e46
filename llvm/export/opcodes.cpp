// Opcodes and target flags.

#include "export/labels.h"
#include "export/sections.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace dagmir;

namespace {

constexpr unsigned StandardCount = TargetOpcode::GENERIC_OP_END + 1;

/// Longer operand lists are written once and then referred to with `like`.
constexpr size_t LongestRepeatedList = 72;

constexpr std::pair<MCID::Flag, StringRef> FlagNames[] = {
    {MCID::PreISelOpcode, "generic"},
    {MCID::Variadic, "variadic"},
    {MCID::HasOptionalDef, "optional-def"},
    {MCID::Pseudo, "pseudo"},
    {MCID::Meta, "meta"},
    {MCID::Return, "return"},
    {MCID::EHScopeReturn, "eh-scope-return"},
    {MCID::Call, "call"},
    {MCID::Barrier, "barrier"},
    {MCID::Terminator, "terminator"},
    {MCID::Branch, "branch"},
    {MCID::IndirectBranch, "indirect-branch"},
    {MCID::Compare, "compare"},
    {MCID::MoveImm, "move-imm"},
    {MCID::MoveReg, "move-reg"},
    {MCID::Bitcast, "bitcast"},
    {MCID::Select, "select"},
    {MCID::DelaySlot, "delay-slot"},
    {MCID::FoldableAsLoad, "foldable-as-load"},
    {MCID::MayLoad, "may-load"},
    {MCID::MayStore, "may-store"},
    {MCID::MayRaiseFPException, "may-raise-fp-exception"},
    {MCID::Predicable, "predicable"},
    {MCID::NotDuplicable, "not-duplicable"},
    {MCID::UnmodeledSideEffects, "side-effects"},
    {MCID::Commutable, "commutable"},
    {MCID::ConvertibleTo3Addr, "convertible-to-three-address"},
    {MCID::UsesCustomInserter, "custom-inserter"},
    {MCID::HasPostISelHook, "post-isel-hook"},
    {MCID::Rematerializable, "rematerializable"},
    {MCID::CheapAsAMove, "cheap-as-move"},
    {MCID::ExtraSrcRegAllocReq, "constrained-sources"},
    {MCID::ExtraDefRegAllocReq, "constrained-defs"},
    {MCID::RegSequence, "like-reg-sequence"},
    {MCID::ExtractSubreg, "like-extract-subreg"},
    {MCID::InsertSubreg, "like-insert-subreg"},
    {MCID::Convergent, "convergent"},
    {MCID::Add, "add"},
    {MCID::Trap, "trap"},
    {MCID::VariadicOpsAreDefs, "variadic-defs"},
    {MCID::Authenticated, "authenticated"},
};

class OpcodeWriter {
public:
  OpcodeWriter(const Probe &Target, const SlotClassNames &Classes)
      : Target(Target), Classes(Classes), Labels(Target) {}

  std::string operands(unsigned Opcode) const {
    std::vector<std::string> Slots;
    for (unsigned Operand : seq(descriptor(Opcode).getNumOperands()))
      Slots.push_back(slot({Opcode, Operand}));
    return "(" + join(Slots, ", ") + ")";
  }

  std::string properties(unsigned Opcode) const {
    const MCInstrDesc &Descriptor = descriptor(Opcode);
    std::string Text;
    for (auto [Flag, Name] : FlagNames)
      if (Descriptor.getFlags() >> Flag & 1)
        Text += " " + Name.str();
    return Text + group("defs", names(Descriptor.implicit_defs())) +
           group("uses", names(Descriptor.implicit_uses())) +
           group("tags", join(Labels.opcodeTags(Opcode), " "));
  }

private:
  const MCInstrDesc &descriptor(unsigned Opcode) const {
    return Target.instructions().get(Opcode);
  }

  std::string slot(SlotPlace Slot) const {
    const MCInstrDesc &Descriptor = descriptor(Slot.Opcode);
    const MCOperandInfo &Info = Descriptor.operands()[Slot.Operand];
    std::string Text = Slot.Operand < Descriptor.getNumDefs() ? "def " : "";
    if (StringRef Name = Labels.operandName(Slot); !Name.empty())
      Text += Name.str() + ": ";
    Text += kind(Slot, Info);
    if (int Def = Descriptor.getOperandConstraint(Slot.Operand, MCOI::TIED_TO);
        Def >= 0)
      Text += group("tied", itostr(Def));
    if (Descriptor.getOperandConstraint(Slot.Operand, MCOI::EARLY_CLOBBER) >= 0)
      Text += " early-clobber";
    if (Info.isOptionalDef())
      Text += " optional-def";
    if (Info.isPredicate())
      Text += " predicate";
    return Text + group("tag", Labels.operandTag(Slot).str());
  }

  std::string kind(SlotPlace Slot, const MCOperandInfo &Info) const {
    if (Info.isGenericType())
      return "generic(" + utostr(Info.getGenericTypeIndex()) + ")";
    auto Class = Classes.find({Slot.Opcode, Slot.Operand});
    bool HasClass = Class != Classes.end();
    switch (Info.OperandType) {
    case MCOI::OPERAND_REGISTER:
      return HasClass ? Class->second : "reg";
    case MCOI::OPERAND_MEMORY:
      return HasClass ? Class->second : "imm";
    case MCOI::OPERAND_UNKNOWN:
      return HasClass ? "any(" + Class->second + ")" : "any";
    default:
      return HasClass ? "any(" + Class->second + ")" : "imm";
    }
  }

  std::string names(ArrayRef<MCPhysReg> Registers) const {
    auto Name = [&](unsigned Register) {
      return Target.registerName(Register);
    };
    return join(map_range(Registers, Name), " ");
  }

  static std::string group(const std::string &Name, const std::string &Items) {
    return Items.empty() ? "" : " " + Name + "(" + Items + ")";
  }

  const Probe &Target;
  const SlotClassNames &Classes;
  dagmir::Labels Labels;
};

/// The standard opcodes as x86-64 has them, without its pointer class.
std::vector<std::string> standardLines() {
  Probe Reference(*findArchitecture("x86_64"));
  SlotClassNames NoClasses;
  OpcodeWriter Writer(Reference, NoClasses);
  std::vector<std::string> Lines;
  for (unsigned Opcode : seq(StandardCount))
    Lines.push_back(Reference.instructions().getName(Opcode).str() + " " +
                    Writer.operands(Opcode) + Writer.properties(Opcode));
  return Lines;
}

} // namespace

void dagmir::printStandardOpcodes() {
  for (const std::string &Line : standardLines())
    outs() << "opcode " << Line << '\n';
}

void dagmir::printOpcodes(const Probe &Target, const SlotClassNames &Classes) {
  std::vector<std::string> Standard = standardLines();
  OpcodeWriter Writer(Target, Classes);
  std::map<std::string, std::string> FirstWith;
  for (unsigned Opcode : seq(Target.instructions().getNumOpcodes())) {
    std::string Name = Target.instructions().getName(Opcode).str();
    std::string Operands = Writer.operands(Opcode);
    if (Opcode >= StandardCount && Operands.size() > LongestRepeatedList)
      if (auto [First, IsNew] = FirstWith.try_emplace(Operands, Name); !IsNew)
        Operands = "like " + First->second;
    std::string Line =
        (Twine(Name) + " " + Operands + Writer.properties(Opcode)).str();
    if (Opcode >= StandardCount || Line != Standard[Opcode])
      outs() << "opcode " << Line << '\n';
  }
}

void dagmir::printTargetFlags(const Probe &Target) {
  const TargetInstrInfo &Info = Target.instructions();
  for (auto [Value, Name] :
       Info.getSerializableDirectMachineOperandTargetFlags())
    outs() << "flag " << Name << " = " << Value << '\n';
  for (auto [Value, Name] :
       Info.getSerializableBitmaskMachineOperandTargetFlags())
    outs() << "flag " << Name << " = 0x" << utohexstr(Value, true)
           << " bitmask\n";
}
