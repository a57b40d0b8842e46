#include "capture/leaves.h"

#include "capture/draft.h"
#include "common/targets.h"

#include "llvm/CodeGen/MachineConstantPool.h"
#include "llvm/CodeGen/SelectionDAGNodes.h"
#include "llvm/IR/DataLayout.h"

using namespace llvm;
using namespace dagmir;

bool dagmir::isLeaf(const SDNode &Node) {
  return Node.getOpcode() == ISD::EntryToken ||
         isa<ConstantSDNode, ConstantFPSDNode, RegisterSDNode,
             RegisterMaskSDNode, GlobalAddressSDNode, BasicBlockSDNode,
             FrameIndexSDNode, ConstantPoolSDNode, TargetIndexSDNode,
             JumpTableSDNode, ExternalSymbolSDNode, MCSymbolSDNode,
             BlockAddressSDNode, MDNodeSDNode, DeactivationSymbolSDNode>(Node);
}

unsigned ConstantVariants::of(MachineConstantPoolValue &Value, StringRef Text) {
  // Only a pool can ask a target whether two are equal. This one is never
  // freed, since the function's own pool frees the same constants.
  static const DataLayout Unused;
  if (!Distinct)
    Distinct = new MachineConstantPool(Unused);
  unsigned Entry = Distinct->getConstantPoolIndex(&Value, Align());
  if (Entry == OfEntry.size())
    OfEntry.push_back(Counts[Text]++);
  return OfEntry[Entry];
}

static void writePoolConstant(Draft &Out, const ConstantPoolSDNode &Pool,
                              ConstantVariants &Variants) {
  std::string Text;
  raw_string_ostream Stream(Text);
  Out.targetFlags(Pool.getTargetFlags());
  if (Pool.isMachineConstantPoolEntry()) {
    Pool.getMachineCPVal()->print(Stream);
    Out << "target-";
  } else {
    Pool.getConstVal()->printAsOperand(Stream);
  }
  (Out << "constant(").quoted(Text);
  Out << ", align " << Pool.getAlign().value();
  if (Pool.isMachineConstantPoolEntry())
    if (unsigned Variant = Variants.of(*Pool.getMachineCPVal(), Text))
      Out << ", variant " << Variant;
  Out << ')';
  if (int64_t Offset = Pool.getOffset())
    Out << (Offset < 0 ? " - " : " + ") << std::abs(Offset);
}

static MachineOperand addressOf(const SDNode &Leaf) {
  using Operand = MachineOperand;
  if (auto *Global = dyn_cast<GlobalAddressSDNode>(&Leaf))
    return Operand::CreateGA(Global->getGlobal(), Global->getOffset(),
                             Global->getTargetFlags());
  if (auto *Block = dyn_cast<BasicBlockSDNode>(&Leaf))
    return Operand::CreateMBB(Block->getBasicBlock());
  if (auto *Slot = dyn_cast<FrameIndexSDNode>(&Leaf))
    return Operand::CreateFI(Slot->getIndex());
  if (auto *External = dyn_cast<ExternalSymbolSDNode>(&Leaf))
    return Operand::CreateES(External->getSymbol(), External->getTargetFlags());
  if (auto *Table = dyn_cast<JumpTableSDNode>(&Leaf))
    return Operand::CreateJTI(Table->getIndex(), Table->getTargetFlags());
  if (auto *Index = dyn_cast<TargetIndexSDNode>(&Leaf))
    return Operand::CreateTargetIndex(Index->getIndex(), Index->getOffset(),
                                      Index->getTargetFlags());
  return Operand::CreateMCSymbol(cast<MCSymbolSDNode>(Leaf).getMCSymbol());
}

void dagmir::writeLeaf(Draft &Out, const SDNode &Leaf,
                       ConstantVariants &Variants) {
  if (auto *Integer = dyn_cast<ConstantSDNode>(&Leaf)) {
    if (Integer->getAPIntValue().isSignedIntN(64))
      Out << Integer->getSExtValue();
    else
      Out.value(Integer->getConstantIntValue(), /*WithType=*/true);
  } else if (auto *Float = dyn_cast<ConstantFPSDNode>(&Leaf)) {
    Out.value(Float->getConstantFPValue(), /*WithType=*/true);
  } else if (auto *Reg = dyn_cast<RegisterSDNode>(&Leaf)) {
    Out.reg(Reg->getReg());
  } else if (auto *Mask = dyn_cast<RegisterMaskSDNode>(&Leaf)) {
    Out.operand(MachineOperand::CreateRegMask(Mask->getRegMask()));
  } else if (auto *Pool = dyn_cast<ConstantPoolSDNode>(&Leaf)) {
    writePoolConstant(Out, *Pool, Variants);
  } else if (auto *Note = dyn_cast<MDNodeSDNode>(&Leaf)) {
    Out.metadata(Note->getMD());
  } else if (auto *Label = dyn_cast<BlockAddressSDNode>(&Leaf)) {
    Out.targetFlags(Label->getTargetFlags());
    Out.blockAddress(Label->getBlockAddress(), Label->getOffset());
  } else {
    Out.operand(addressOf(Leaf));
  }
}
