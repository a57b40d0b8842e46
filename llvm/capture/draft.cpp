#include "capture/draft.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/ModuleSlotTracker.h"

using namespace llvm;
using namespace dagmir;

static void printFlags(raw_ostream &Out, const MachineFunction &Function,
                       unsigned Flags) {
  if (!Flags)
    return;
  const TargetInstrInfo &Instrs = *Function.getSubtarget().getInstrInfo();
  auto [Direct, Bits] = Instrs.decomposeMachineOperandsTargetFlags(Flags);
  // What has no name is spelled as in LLVM's MIR.
  SmallVector<StringRef> Names;
  if (Direct)
    Names.push_back("<unknown target flag>");
  for (auto [Value, Name] :
       Instrs.getSerializableDirectMachineOperandTargetFlags())
    if (Direct && Value == Direct)
      Names.back() = Name;
  for (auto [Mask, Name] :
       Instrs.getSerializableBitmaskMachineOperandTargetFlags())
    if ((Bits & Mask) == Mask) {
      Names.push_back(Name);
      Bits &= ~Mask;
    }
  if (Bits)
    Names.push_back("<unknown bitmask target flag>");
  Out << "target-flags(" << (Names.empty() ? "<unknown>" : join(Names, ", "))
      << ") ";
}

Draft &Draft::blockAddress(const BlockAddress *Address, int64_t Offset) {
  IrLabel Label{const_cast<BlockAddress *>(Address), Offset, ""};
  raw_string_ostream Out(Label.Earlier);
  // Only another function's block can go away, and numbering one is slow.
  if (Address->getFunction() != &Function->getFunction())
    MachineOperand::CreateBA(Address, Offset).print(Out);
  return gap(Label);
}

Draft &Draft::reg(Register Reg) {
  return *this << printReg(Reg, Function->getSubtarget().getRegisterInfo());
}

Draft &Draft::regClass(const TargetRegisterClass *Class) {
  const auto &Registers = *Function->getSubtarget().getRegisterInfo();
  return *this << StringRef(Registers.getRegClassName(Class)).lower();
}

Draft &Draft::targetFlags(unsigned Flags) {
  raw_string_ostream Out(Text);
  printFlags(Out, *Function, Flags);
  return *this;
}

Draft &Draft::quoted(StringRef String) {
  raw_string_ostream Out(Text);
  printEscapedString(String, Out << '"');
  return *this << '"';
}

Draft &Draft::append(const Draft &Other) {
  for (const auto &[Offset, Content] : Other.Gaps)
    Gaps.emplace_back(Text.size() + Offset, Content);
  return *this << Other.Text;
}

void Attributes::place(unsigned Order, const DebugLoc &Location) {
  if (Order)
    add("order ") << Order;
  if (Location)
    add("debug-location ").metadata(Location.get());
}

void Draft::forEachMetadata(function_ref<void(const MDNode *)> Visit) const {
  for (const Gap &Content : make_second_range(Gaps)) {
    if (auto *Node = std::get_if<const MDNode *>(&Content))
      Visit(*Node);
    if (auto *Access = std::get_if<const MachineMemOperand *>(&Content)) {
      AAMDNodes Alias = (*Access)->getAAInfo();
      for (const MDNode *Node : std::initializer_list<const MDNode *>{
               Alias.TBAA, Alias.Scope, Alias.NoAlias, Alias.NoAliasAddrSpace,
               (*Access)->getRanges()})
        if (Node)
          Visit(Node);
    }
  }
}

struct Draft::Filler {
  raw_ostream &Out;
  ModuleSlotTracker &Slots;
  const MachineFunction &Function;
  const TargetInstrInfo &Instrs = *Function.getSubtarget().getInstrInfo();
  const TargetRegisterInfo &Registers =
      *Function.getSubtarget().getRegisterInfo();
  SmallVector<StringRef> SyncScopes = {};

  void operator()(const MDNode *Node) { Node->printAsOperand(Out, Slots); }

  void operator()(IrValue Gap) {
    Gap.Value->printAsOperand(Out, Gap.WithType, Slots);
  }

  void operator()(const IrLabel &Label) {
    if (auto *Address = dyn_cast_or_null<BlockAddress>(Label.Address))
      (*this)(MachineOperand::CreateBA(Address, Label.Offset));
    else
      Out << Label.Earlier;
  }

  void operator()(const MachineMemOperand *Access) {
    Access->print(Out, Slots, SyncScopes, Function.getFunction().getContext(),
                  &Function.getFrameInfo(), &Instrs);
  }

  void operator()(const MachineBasicBlock *Block) {
    const BasicBlock *Source = Block->getBasicBlock();
    auto IsPlain = [](char C) { return isAlnum(C) || strchr("-._$", C); };
    if (!Source || all_of(Source->getName(), IsPlain))
      return Block->printName(Out,
                              MachineBasicBlock::PrintNameIr |
                                  MachineBasicBlock::PrintNameAttributes,
                              &Slots);
    // LLVM would print such a name bare, which nothing can read back.
    std::string Header;
    raw_string_ostream Stream(Header);
    Block->printName(Stream, MachineBasicBlock::PrintNameAttributes, &Slots);
    std::string Bare = ("%ir-block." + Source->getName()).str();
    std::string Quoted = "%ir-block.\"";
    raw_string_ostream QuotedStream(Quoted);
    printEscapedString(Source->getName(), QuotedStream);
    QuotedStream << '"';
    if (size_t At = Header.find(Bare); At != std::string::npos)
      Header.replace(At, Bare.size(), Quoted);
    auto [Number, Rest] = StringRef(Header).split(" (");
    Out << Number << " (" << Quoted << (Rest.empty() ? ")" : ", ") << Rest;
  }

  /// LLVM prints some kinds of operand in full only within an instruction.
  void operator()(const MachineOperand &Operand) {
    printFlags(Out, Function, Operand.getTargetFlags());
    if (Operand.isFI())
      slot(Operand.getIndex());
    else if (Operand.isRegMask())
      mask(Operand.getRegMask());
    else if (Operand.isTargetIndex())
      targetIndex(Operand);
    else
      Operand.print(Out, Slots, LLT(), std::nullopt, /*PrintDef=*/false,
                    /*IsStandalone=*/false, /*ShouldPrintRegisterTies=*/false,
                    /*TiedOperandIdx=*/0, &Registers);
  }

  void slot(int Index) {
    const MachineFrameInfo &Frame = Function.getFrameInfo();
    if (Frame.isFixedObjectIndex(Index))
      Out << "%fixed-stack." << Index - Frame.getObjectIndexBegin();
    else
      Out << "%stack." << Index;
  }

  void mask(const uint32_t *Mask) {
    for (auto [Known, Name] :
         zip(Registers.getRegMasks(), Registers.getRegMaskNames()))
      if (Known == Mask)
        return printLowerCase(Name, Out);
    ListSeparator Comma(",");
    Out << "CustomRegMask(";
    for (unsigned Reg = 1; Reg < Registers.getNumRegs(); ++Reg)
      if (!MachineOperand::clobbersPhysReg(Mask, Reg))
        Out << Comma << printReg(Reg, &Registers);
    Out << ')';
  }

  void targetIndex(const MachineOperand &Operand) {
    StringRef Spelling = "<unknown>";
    for (auto [Index, Name] : Instrs.getSerializableTargetIndices())
      if (Index == Operand.getIndex())
        Spelling = Name;
    Out << "target-index(" << Spelling << ')';
    MachineOperand::printOperandOffset(Out, Operand.getOffset());
  }
};

void Draft::print(raw_ostream &Out, ModuleSlotTracker &Slots) const {
  Slots.incorporateFunction(Function->getFunction());
  Filler Fill{Out, Slots, *Function};
  size_t Done = 0;
  for (const auto &[Offset, Content] : Gaps) {
    Out << StringRef(Text).slice(std::exchange(Done, Offset), Offset);
    std::visit(Fill, Content);
  }
  Out << StringRef(Text).substr(Done);
}
