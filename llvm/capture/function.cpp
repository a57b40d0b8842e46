#include "capture/function.h"

#include "capture/dag.h"
#include "capture/layouts.h"
#include "capture/shell.h"
#include "capture/verdict.h"
#include "common/targets.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/FunctionLoweringInfo.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using namespace dagmir;

static void writeOperand(Draft &Out, const MachineOperand &Operand) {
  if (!Operand.isReg())
    return void(Out.operand(Operand));
  if (Operand.isImplicit())
    Out << (Operand.isDef() ? "implicit-def " : "implicit ");
  Out << (Operand.isDead() ? "dead " : "")
      << (Operand.isKill() ? "killed " : "")
      << (Operand.isUndef() ? "undef " : "");
  Out.reg(Operand.getReg());
}

static Draft literalOf(const MachineInstr &Instr) {
  const MachineFunction &Function = *Instr.getMF();
  Draft Out(Function);
  StringRef Separator = "";
  Out << "  mir ";
  for (const MachineOperand &Def : Instr.defs())
    writeOperand(Out << std::exchange(Separator, ", "), Def);
  Out << (Separator.empty() ? "" : " = ")
      << Function.getSubtarget().getInstrInfo()->getName(Instr.getOpcode());
  Separator = " ";
  for (const MachineOperand &Use : Instr.uses())
    writeOperand(Out << std::exchange(Separator, ", "), Use);
  if (const DebugLoc &Location = Instr.getDebugLoc())
    (Out << Separator << "debug-location ").metadata(Location.get());
  return Out << '\n';
}

FunctionRecord::FunctionRecord(FunctionLoweringInfo &Lowering)
    : Lowering(Lowering), Function(*Lowering.MF), Declarations(Function) {
  Function.setDelegate(this);
}

void FunctionRecord::refuse(const Twine &What) const {
  fail("a `.dag` file cannot describe @" + Function.getName() + ": LLVM " +
       What);
}

void FunctionRecord::MF_HandleInsertion(MachineInstr &Instr) {
  if (!IsEmitting && !Instr.isPHI())
    Literals.insert(&Instr);
}

void FunctionRecord::MF_HandleRemoval(MachineInstr &Instr) {
  Literals.remove(&Instr);
}

void FunctionRecord::noteSplit(MachineBasicBlock &Block, Position At) {
  SplitBlock = &Block;
  SplitPoint = At == Block.end() ? nullptr : &*At;
}

void FunctionRecord::addDag(const Scheduler &Schedule, Position At,
                            function_ref<void()> Emit) {
  if (At != Schedule.Block->end())
    refuse("emits a DAG into the middle of a block");
  catchUp();
  writeDag(Items.emplace_back(Item{Schedule.Block, Draft(Function)}).Lines,
           Schedule, Variants);
  IsEmitting = true;
  Emit();
  IsEmitting = false;
  RegistersSeen = Function.getRegInfo().getNumVirtRegs();
}

void FunctionRecord::catchUp() {
  const MachineRegisterInfo &Info = Function.getRegInfo();
  for (; RegistersSeen < Info.getNumVirtRegs(); ++RegistersSeen) {
    Register Reg = Register::index2VirtReg(RegistersSeen);
    Registers.emplace_back(Reg, Info.getRegClass(Reg));
  }
  if (const MachineInstr *Moved = std::exchange(SplitPoint, nullptr)) {
    Draft &Line = Items.emplace_back(Item{SplitBlock, Draft(Function)}).Lines;
    (Line << "  split ").block(Moved->getParent()) << '\n';
  }
  while (!Literals.empty())
    addLiterals(*Literals.back()->getParent());
}

void FunctionRecord::addLiterals(const MachineBasicBlock &Block) {
  size_t CountBefore = Literals.size();
  auto Tail = Items.end();
  for (const MachineInstr &Instr : reverse(Block)) {
    if (!Literals.remove(&Instr))
      break;
    Tail = Items.insert(Tail, {&Block, literalOf(Instr)});
  }
  if (Literals.size() < CountBefore)
    return;

  // What LLVM puts at the start of a filled block, we put there beforehand.
  auto Head = find_if(Items, [&](Item &Any) { return Any.Block == &Block; });
  for (const MachineInstr &Instr :
       make_range(Block.getFirstNonPHI(), Block.end())) {
    if (!Literals.remove(&Instr))
      break;
    Items.insert(Head, {&Block, literalOf(Instr)});
  }
  if (Literals.size() == CountBefore)
    refuse("places an instruction among those of a DAG");
}

void FunctionRecord::close() {
  catchUp();
  Function.resetDelegate(this);
  HadCalls = Function.getFrameInfo().hasCalls();
  for (auto [Reg, Copy] : Function.getRegInfo().liveins()) {
    (Declarations << "  live-in ").reg(Reg);
    if (Copy)
      (Declarations << " as ").reg(Copy);
    Declarations << '\n';
  }
  for (auto [StandIn, Actual] : Lowering.RegFixups) {
    (Declarations << "  placeholder ").reg(StandIn);
    (Declarations << " = ").reg(Actual) << '\n';
  }
  for (const MachineInstr *Value : Lowering.ArgDbgValues)
    addArgumentValue(*Value);
  for (const MachineBasicBlock &Block : Function)
    Starts.try_emplace(&Block, startOf(Block));
}

void FunctionRecord::addArgumentValue(const MachineInstr &Value) {
  Draft &Out = Declarations;
  (Out << "  argument-value ").metadata(Value.getDebugVariable());
  (Out << ", ").metadata(Value.getDebugExpression());
  writeOperand(Out << ", ", Value.getDebugOperand(0));
  {
    Attributes List(Out);
    List.place(0, Value.getDebugLoc());
    if (!Value.isNonListDebugValue())
      List.add("list");
    else if (Value.isDebugOffsetImm())
      List.add("indirect");
  }
  Out << '\n';
}

Draft FunctionRecord::startOf(const MachineBasicBlock &Block) const {
  Draft Out(Function);
  Out.blockHeader(&Block) << ':';
  StringRef Separator = "\n  successors: ";
  for (auto Edge = Block.succ_begin(); Edge != Block.succ_end(); ++Edge)
    (Out << std::exchange(Separator, ", ")).block(*Edge)
        << '(' << format_hex(Block.getSuccProbability(Edge).getNumerator(), 10)
        << ')';
  Separator = "\n  liveins: ";
  for (const auto &LiveIn : Block.liveins_dbg()) {
    (Out << std::exchange(Separator, ", ")).reg(LiveIn.PhysReg);
    if (!LiveIn.LaneMask.all())
      Out << ":0x" << PrintLaneMask(LiveIn.LaneMask);
  }
  for (const MachineInstr &Phi : Block.phis()) {
    (Out << "\n  ").reg(Phi.getOperand(0).getReg()) << " = PHI";
    Separator = " ";
    for (const MachineOperand &Input : Phi.uses())
      writeOperand(Out << std::exchange(Separator, ", "), Input);
    Attributes(Out).place(0, Phi.getDebugLoc());
  }
  return Out << '\n';
}

Draft FunctionRecord::body() const {
  Draft Out(Function);
  writeShell(Out, Function, HadCalls);
  writeVerdict(Out, Function);
  writeRegisters(Out);
  writeReserved(Out, Function);
  writePreserved(Out);
  writeBlocks(Out.append(Declarations));
  return Out;
}

void FunctionRecord::writeRegisters(Draft &Out) const {
  constexpr size_t PerLine = 8;
  for (auto [Position, Entry] : enumerate(Registers)) {
    (Out << (Position % PerLine ? ", " : "  registers ")).reg(Entry.first);
    (Out << ':').regClass(Entry.second);
    if (LLT Type = Function.getRegInfo().getType(Entry.first); Type.isValid())
      Out << '(' << Type << ')';
    if ((Position + 1) % PerLine == 0 || Position + 1 == Registers.size())
      Out << '\n';
  }
}

/// A target lists the callee-saved registers that it keeps in virtual ones only
/// by making those, and nothing else makes a register after the last block.
void FunctionRecord::writePreserved(Draft &Out) const {
  const MachineRegisterInfo &Info = Function.getRegInfo();
  for (unsigned Index : seq(RegistersSeen, Info.getNumVirtRegs())) {
    Register Keeper = Register::index2VirtReg(Index);
    const MachineInstr *Copy = Info.getVRegDef(Keeper);
    if (!Copy || !Copy->isCopy())
      refuse("makes a register after the last block");
    (Out << "  preserve ").reg(Copy->getOperand(1).getReg());
    (Out << " in ").regClass(Info.getRegClass(Keeper)) << '\n';
  }
}

void FunctionRecord::writeBlocks(Draft &Out) const {
  SetVector<const MachineBasicBlock *> Order;
  Draft Blocks(Function);
  const MachineBasicBlock *Current = nullptr;
  for (const auto &[Block, Lines] : Items) {
    if (Order.insert(Block))
      Blocks.append(Starts.at(Block));
    else if (Block != Current)
      (Blocks << "continue ").block(Block) << '\n';
    Current = Block;
    Blocks.append(Lines);
  }
  for (const MachineBasicBlock &Block : Function)
    if (Order.insert(&Block))
      Blocks.append(Starts.at(&Block));

  if (!equal(Order, make_pointer_range(Function))) {
    StringRef Separator = "  layout ";
    for (const MachineBasicBlock &Block : Function)
      (Out << std::exchange(Separator, ", ")).block(&Block);
    Out << '\n';
  }
  Out.append(Blocks);
}
