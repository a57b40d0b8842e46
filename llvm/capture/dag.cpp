#include "capture/dag.h"

#include "capture/draft.h"
#include "capture/layouts.h"
#include "capture/leaves.h"
#include "common/targets.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/SelectionDAG.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace dagmir;

namespace {

constexpr std::pair<bool (SDNodeFlags::*)() const, const char *> FlagWords[] = {
    {&SDNodeFlags::hasNoNaNs, "nnan"},
    {&SDNodeFlags::hasNoInfs, "ninf"},
    {&SDNodeFlags::hasNoSignedZeros, "nsz"},
    {&SDNodeFlags::hasAllowReciprocal, "arcp"},
    {&SDNodeFlags::hasAllowContract, "contract"},
    {&SDNodeFlags::hasApproximateFuncs, "afn"},
    {&SDNodeFlags::hasAllowReassociation, "reassoc"},
    {&SDNodeFlags::hasNoUnsignedWrap, "nuw"},
    {&SDNodeFlags::hasNoSignedWrap, "nsw"},
    {&SDNodeFlags::hasExact, "exact"},
    {&SDNodeFlags::hasNoFPExcept, "nofpexcept"},
    {&SDNodeFlags::hasUnpredictable, "unpredictable"},
    {&SDNodeFlags::hasNonNeg, "nneg"},
    {&SDNodeFlags::hasDisjoint, "disjoint"},
    {&SDNodeFlags::hasSameSign, "samesign"},
    {&SDNodeFlags::hasInBounds, "inbounds"},
};

/// The generic nodes that outlive selection.
constexpr std::pair<unsigned, const char *> GenericNames[] = {
    {ISD::CopyToReg, "CopyToReg"},
    {ISD::CopyFromReg, "CopyFromReg"},
    {ISD::TokenFactor, "TokenFactor"},
    {ISD::MERGE_VALUES, "MERGE_VALUES"},
    {ISD::EH_LABEL, "EH_LABEL"},
    {ISD::ANNOTATION_LABEL, "ANNOTATION_LABEL"},
    {ISD::LIFETIME_START, "LIFETIME_START"},
    {ISD::LIFETIME_END, "LIFETIME_END"},
    {ISD::PSEUDO_PROBE, "PSEUDO_PROBE"},
    {ISD::INLINEASM, "INLINEASM"},
    {ISD::INLINEASM_BR, "INLINEASM_BR"},
};

bool isEdge(EVT Type) { return Type == MVT::Other || Type == MVT::Glue; }

bool produces(const SDNode &Node, MVT Type) {
  return is_contained(Node.values(), Type);
}

/// The number of results before the chain and the glue.
unsigned valueCount(const SDNode &Node) {
  unsigned Count = Node.getNumValues();
  while (Count && isEdge(Node.getValueType(Count - 1)))
    --Count;
  return Count;
}

StringRef nameOf(EVT Type) {
  return Type.isSimple() && !isEdge(Type) ? typeName(Type.getSimpleVT())
                                          : "untyped";
}

bool isInstr(const SDNode &Node, unsigned Opcode) {
  return Node.isMachineOpcode() && Node.getMachineOpcode() == Opcode;
}

class DagWriter {
public:
  DagWriter(Draft &Out, const Scheduler &Schedule, ConstantVariants &Variants)
      : Out(Out), Schedule(Schedule), Dag(*Schedule.Dag), Variants(Variants),
        Steps(Schedule.MF) {}

  void write() {
    for (const SUnit *Unit : Schedule.Sequence)
      addSteps(Unit);
    LiveCount = Nodes.size();
    for (const SDNode &Node : Dag.allnodes())
      if (!isLeaf(Node))
        Nodes.try_emplace(&Node, Nodes.size());

    for (const SDNode *Node : make_first_range(Nodes))
      node(*Node);
    if (Dag.hasDebugValues())
      debugInfo();
    if (IsAsWritten)
      Out << "  schedule as-written\n";
    else
      (Out << "  schedule ").append(Steps) << '\n';
  }

private:
  void addSteps(const SUnit *Unit) {
    if (!Unit || !Unit->getNode()) {
      IsAsWritten = false;
      Steps << StringRef(StepComma);
      return Unit ? addCopyStep(*Unit) : void(Steps << "no-op");
    }
    SmallVector<const SDNode *> Run;
    for (SDNode *Node = Unit->getNode(); Node; Node = Node->getGluedNode())
      if (!isLeaf(*Node))
        Run.push_back(Node);
    for (const SDNode *Node : reverse(Run)) {
      auto [Entry, IsNew] = Nodes.try_emplace(Node, Nodes.size());
      IsAsWritten &= IsNew;
      Steps << StringRef(StepComma) << (IsNew ? "t" : "clone(t")
            << Entry->second << (IsNew ? "" : ")");
    }
  }

  void addCopyStep(const SUnit &Unit) {
    const SDep &Source =
        *find_if(Unit.Preds, [](const SDep &Edge) { return !Edge.isCtrl(); });
    auto Saved = Saves.find(Source.getSUnit());
    if (Saved == Saves.end()) {
      unsigned Number = Saves.size();
      Saves[&Unit] = Number;
      (Steps << "save(" << Number << ", ").reg(Source.getReg());
      (Steps << ", ").regClass(Unit.CopyDstRC) << ')';
      return;
    }
    const SDep *Reader = find_if(Unit.Succs, [](const SDep &Edge) {
      return !Edge.isCtrl() && Edge.getReg();
    });
    Steps << "restore(" << Saved->second << ", ";
    Steps.reg(Reader == Unit.Succs.end() ? Register() : Reader->getReg());
    Steps << ')';
  }

  bool isLive(const SDNode *Node) const {
    return Nodes.contains(Node) && Nodes.lookup(Node) < LiveCount;
  }

  void node(const SDNode &Node) {
    Out << "  t" << Nodes.lookup(&Node);
    StringRef Separator = ": ";
    auto Result = [&](StringRef Type) {
      Out << std::exchange(Separator, ", ") << Type;
    };
    for (unsigned Position : seq(valueCount(Node)))
      Result(nameOf(Node.getValueType(Position)));
    if (produces(Node, MVT::Other))
      Result("ch");
    if (produces(Node, MVT::Glue))
      Result("glue");
    Out << " = ";
    opcode(Node);
    operands(Node);
    attributes(Node);
    if (auto *Instr = dyn_cast<MachineSDNode>(&Node)) {
      Separator = " :: ";
      for (const MachineMemOperand *Access : Instr->memoperands())
        (Out << std::exchange(Separator, ", ")).memory(Access);
    }
    Out << '\n';
  }

  void opcode(const SDNode &Node) {
    if (Dag.getNoMergeSiteInfo(&Node))
      Out << "nomerge ";
    if (Node.isMachineOpcode()) {
      for (auto [IsSet, Word] : FlagWords)
        if ((Node.getFlags().*IsSet)())
          Out << Word << ' ';
      Out << Schedule.TII->getName(Node.getMachineOpcode());
      return;
    }
    for (auto [Opcode, Name] : GenericNames)
      if (Node.getOpcode() == Opcode)
        return void(Out << Name);
    if (isLive(&Node))
      fail("LLVM left a `" + Node.getOperationName(&Dag) + "` node of @" +
           Schedule.MF.getName() + " unselected");
    // All that matters about it is that it uses its operands.
    Out << "MERGE_VALUES";
  }

  Draft &nextOperand() { return Out << std::exchange(OperandComma, ", "); }

  void operands(const SDNode &Node) {
    OperandComma = " ";
    unsigned Position = 0;
    if (Node.getOpcode() == ISD::INLINEASM ||
        Node.getOpcode() == ISD::INLINEASM_BR)
      Position = inlineAsmOperands(Node);
    if (Node.getOpcode() == ISD::CopyToReg ||
        Node.getOpcode() == ISD::CopyFromReg)
      Position = copyOperands(Node);
    for (; Position < Node.getNumOperands(); ++Position)
      operand(Node, Position);

    if (auto *Label = dyn_cast<LabelSDNode>(&Node))
      nextOperand().operand(MachineOperand::CreateMCSymbol(Label->getLabel()));
    if (auto *Probe = dyn_cast<PseudoProbeSDNode>(&Node))
      nextOperand() << int64_t(Probe->getGuid()) << ", " << Probe->getIndex()
                    << ", " << Probe->getAttributes();
  }

  /// Around ARM's inline assembly, LLVM gives copies a value for a chain, and a
  /// chain for glue. Returns the number of operands that it has dealt with.
  unsigned copyOperands(const SDNode &Node) {
    unsigned Count = Node.getNumOperands();
    bool EndsInChain = Node.getOperand(Count - 1).getValueType() == MVT::Other;
    if (EndsInChain || Node.getOperand(0).getValueType() == MVT::Other)
      operand(Node, EndsInChain ? Count - 1 : 0);
    for (unsigned Position : seq(1u, Count - EndsInChain))
      operand(Node, Position);
    return Count;
  }

  /// Returns the number of operands that it has dealt with.
  unsigned inlineAsmOperands(const SDNode &Node) {
    for (unsigned Position : seq<unsigned>(InlineAsm::Op_ExtraInfo))
      operand(Node, Position);
    nextOperand() << Node.getConstantOperandVal(InlineAsm::Op_ExtraInfo);

    unsigned Position = InlineAsm::Op_FirstOperand;
    while (Position < Node.getNumOperands() &&
           !isEdge(Node.getOperand(Position).getValueType())) {
      uint32_t Word = Node.getConstantOperandVal(Position++);
      InlineAsm::Flag Group(Word);
      nextOperand() << Word;
      for (unsigned End = Position + Group.getNumOperandRegisters();
           Position < End; ++Position) {
        auto *Callee = dyn_cast<GlobalAddressSDNode>(Node.getOperand(Position));
        if (!Callee || !Group.isFuncKind()) {
          operand(Node, Position);
          continue;
        }
        // How a function is called depends on its linkage, which only the IR
        // knows.
        nextOperand().operand(MachineOperand::CreateGA(
            Callee->getGlobal(), Callee->getOffset(),
            Dag.getSubtarget().classifyGlobalFunctionReference(
                Callee->getGlobal())));
      }
    }
    return Position;
  }

  void operand(const SDNode &User, unsigned Position) {
    SDValue Value = User.getOperand(Position);
    const SDNode &Producer = *Value.getNode();
    if (!isLeaf(Producer)) {
      bool IsLast = Position + 1 == User.getNumOperands();
      if (Value.getValueType() != MVT::Glue || IsLast)
        result(nextOperand(), Value);
      return;
    }
    auto *Note = dyn_cast<MDNodeSDNode>(&Producer);
    if (Producer.getOpcode() == ISD::EntryToken ||
        isa<DeactivationSymbolSDNode>(Producer) || (Note && !Note->getMD()))
      return;
    nextOperand();
    auto *Integer = dyn_cast<ConstantSDNode>(&Producer);
    if (Integer && User.isMachineOpcode() &&
        specialInteger(User.getMachineOpcode(), Position, *Integer))
      return;
    auto *Reg = dyn_cast<RegisterSDNode>(&Producer);
    if (Reg && Reg->getReg().isVirtual() && User.isMachineOpcode())
      Out << nameOf(Value.getValueType()) << ' ';
    writeLeaf(Out, Producer, Variants);
  }

  /// Writes an integer that stands for a class or a sub-register index, or
  /// whose width matters. Returns false for any other.
  bool specialInteger(unsigned Opcode, unsigned Position,
                      const ConstantSDNode &Integer) {
    using namespace TargetOpcode;
    bool IsInsertion = Opcode == INSERT_SUBREG || Opcode == SUBREG_TO_REG;
    if ((Opcode == COPY_TO_REGCLASS && Position == 1) ||
        (Opcode == REG_SEQUENCE && Position == 0))
      Out.regClass(Schedule.TRI->getRegClass(Integer.getZExtValue()));
    else if ((Opcode == EXTRACT_SUBREG && Position == 1) ||
             (IsInsertion && Position == 2) ||
             (Opcode == REG_SEQUENCE && Position % 2 == 0))
      Out << "%subreg."
          << Schedule.TRI->getSubRegIndexName(Integer.getZExtValue());
    else if (Opcode == SUBREG_TO_REG && Integer.getSExtValue() < 0)
      Out.value(Integer.getConstantIntValue(), /*WithType=*/true);
    else
      return false;
    return true;
  }

  void result(Draft &To, SDValue Value) const {
    const SDNode &Node = *Value.getNode();
    unsigned Position = Value.getResNo();
    if (isEdge(Value.getValueType()))
      Position = valueCount(Node) + (Value.getValueType() == MVT::Glue &&
                                     produces(Node, MVT::Other));
    To << 't' << Nodes.lookup(&Node);
    if (Position)
      To << ':' << Position;
  }

  void nameList(Draft &To, ArrayRef<unsigned> Numbers) {
    ListSeparator Comma;
    To << '(';
    for (unsigned Number : Numbers)
      To << StringRef(Comma) << 't' << Number;
    To << ')';
  }

  void attributes(const SDNode &Node) {
    Attributes List(Out);
    List.place(Node.getIROrder(), Node.getDebugLoc());
    if (Node.isDivergent())
      List.add("divergent");
    if (!isLive(&Node))
      return void(List.add("dead"));

    SmallSetVector<unsigned, 8> Users;
    for (const SDUse &Use : Node.uses())
      if (!isEdge(Use.getValueType()) && Nodes.contains(Use.getUser()))
        Users.insert(Nodes.lookup(Use.getUser()));
    if (!is_sorted(Users, std::greater()))
      nameList(List.add("users"), Users.getArrayRef());

    if (const MDNode *Marker = Dag.getHeapAllocSite(&Node))
      List.add("heap-alloc-marker ").metadata(Marker);
    if (const MDNode *Sections = Dag.getPCSections(&Node))
      List.add("pcsections ").metadata(Sections);
    if (const MDNode *Relaxations = Dag.getMMRAMetadata(&Node))
      List.add("mmra ").metadata(Relaxations);
    if (!Node.isMachineOpcode())
      return;
    if (uint32_t Hash = Node.getCFIType())
      List.add("cfi-type ") << Hash;
    deactivationSymbol(Node, List);
    if (Schedule.TII->get(Node.getMachineOpcode()).isCall())
      callAttributes(Node, List);
  }

  /// The symbol counts only at the very end, or before a convergence token.
  void deactivationSymbol(const SDNode &Node, Attributes &List) {
    ArrayRef<SDUse> Operands = Node.ops();
    if (const SDNode *Glued = Node.getGluedNode())
      if (isInstr(*Glued, TargetOpcode::CONVERGENCECTRL_GLUE))
        Operands = Operands.drop_back();
    if (!Operands.empty())
      if (auto *Symbol = dyn_cast<DeactivationSymbolSDNode>(Operands.back()))
        List.add("deactivation-symbol ").value(Symbol->getGlobal());
  }

  void callAttributes(const SDNode &Node, Attributes &List) {
    if (auto Global = Dag.getCalledGlobal(&Node); Global && Global->Callee)
      List.add("called-global ").value(Global->Callee)
          << ' ' << Global->TargetFlags;
    const TargetOptions &Options = Dag.getTarget().Options;
    if (!Options.EmitCallSiteInfo && !Options.EmitCallGraphSection)
      return;

    MachineFunction::CallSiteInfo Site = Dag.getCallSiteInfo(&Node);
    ListSeparator ArgumentComma, TypeComma;
    List.add("call-site(");
    for (auto [Reg, Argument] : Site.ArgRegPairs)
      (Out << StringRef(ArgumentComma) << Argument << " in ").reg(Reg);
    Out << ')';
    if (!Site.CalleeTypeIds.empty()) {
      List.add("callee-types(");
      for (const ConstantInt *Type : Site.CalleeTypeIds)
        Out << StringRef(TypeComma) << Type->getZExtValue();
      Out << ')';
    }
    // Asking for the record took it out of the DAG.
    Dag.addCallSiteInfo(&Node, std::move(Site));
  }

  void debugInfo() {
    DenseMap<const SDDbgValue *, SmallVector<unsigned, 2>> Owners;
    for (auto [Node, Number] : Nodes)
      if (isLive(Node) && Node->getHasDebugValue())
        for (const SDDbgValue *Value : Dag.GetDbgValues(Node))
          Owners[Value].push_back(Number);

    auto Open = [](const SDDbgValue *Value) -> const DebugValue & {
      return *reinterpret_cast<const DebugValue *>(Value);
    };
    for (const SDDbgValue *Value :
         make_range(Dag.ByvalParmDbgBegin(), Dag.ByvalParmDbgEnd()))
      debugValue(Open(Value), Owners.lookup(Value), /*IsParameter=*/true);
    // A value that has moved to another node is marked as emitted.
    for (const SDDbgValue *Value : make_range(Dag.DbgBegin(), Dag.DbgEnd()))
      if (!Open(Value).IsEmitted)
        debugValue(Open(Value), Owners.lookup(Value), /*IsParameter=*/false);

    for (const SDDbgLabel *Opaque :
         make_range(Dag.DbgLabelBegin(), Dag.DbgLabelEnd())) {
      const auto &Label = *reinterpret_cast<const DebugLabel *>(Opaque);
      (Out << "  debug-label ").metadata(Label.Label);
      Attributes(Out).place(Label.Order, Label.Place);
      Out << '\n';
    }
  }

  void debugValue(const DebugValue &Value, SmallVector<unsigned, 2> Owners,
                  bool IsParameter) {
    (Out << "  debug-value ").metadata(Value.Variable);
    (Out << ", ").metadata(Value.Expression);
    // The nodes of an invalid value may have been freed.
    for (const DebugLocation &Location :
         ArrayRef(Value.Locations, Value.IsInvalid ? 0 : Value.LocationCount))
      debugLocation(Location, Owners);
    {
      Attributes List(Out);
      List.place(Value.Order, Value.Place);
      if (Value.IsInvalid)
        List.add("undefined");
      else if (Value.IsList || Value.IsIndirect)
        List.add(Value.IsList ? "list" : "indirect");
      if (IsParameter)
        List.add("parameter");
      if (!Owners.empty())
        nameList(List.add("after"), Owners);
    }
    Out << '\n';
  }

  /// A node that is written as a location is taken out of \p Owners.
  void debugLocation(const DebugLocation &Location,
                     SmallVectorImpl<unsigned> &Owners) {
    Out << ", ";
    switch (Location.Kind) {
    case DebugLocation::NodeResult: {
      auto [Node, Position] = Location.Result;
      if (!isLive(Node) || Position >= valueCount(*Node))
        return void(Out << "lost");
      erase(Owners, Nodes.lookup(Node));
      return result(Out, SDValue(Node, Position));
    }
    case DebugLocation::Constant:
      if (isa<ConstantInt, ConstantFP>(Location.Value) &&
          !Location.Value->getType()->isVectorTy())
        return void(Out.value(Location.Value, /*WithType=*/true));
      Out << (isa<ConstantPointerNull>(Location.Value) ? "0" : "$noreg");
      return;
    case DebugLocation::FrameIndex:
      return void(Out.slot(Location.Slot));
    case DebugLocation::Register:
      return void(Out.reg(Location.Reg));
    }
  }

  Draft &Out;
  const Scheduler &Schedule;
  SelectionDAG &Dag;
  ConstantVariants &Variants;

  /// Each node's number. The scheduled ones come first.
  MapVector<const SDNode *, unsigned> Nodes;
  unsigned LiveCount = 0;
  StringRef OperandComma;

  Draft Steps;
  ListSeparator StepComma;
  DenseMap<const SUnit *, unsigned> Saves;
  bool IsAsWritten = true;
};

} // namespace

void dagmir::writeDag(Draft &Out, const Scheduler &Schedule,
                      ConstantVariants &Variants) {
  DagWriter(Out, Schedule, Variants).write();
}
