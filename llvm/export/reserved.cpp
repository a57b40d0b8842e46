// What the verifier and the allocator must leave alone: reserved registers and
// the markers of a call's frame.

#include "export/sections.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Module.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace dagmir;

namespace {

/// A frame that is realigned and grows at run time needs every pointer into it.
enum class Frame { Simple, Demanding };

BitVector reservedRegisters(const Probe &Target, Frame Kind) {
  const TargetSubtargetInfo &Subtarget = Target.subtarget();
  const TargetMachine &Machine =
      Subtarget.getTargetLowering()->getTargetMachine();
  LLVMContext Context;
  Module Owner("probe", Context);
  Owner.setDataLayout(Machine.createDataLayout());
  Function *Host =
      Function::Create(FunctionType::get(Type::getVoidTy(Context), false),
                       Function::ExternalLinkage, "host", Owner);
  MachineModuleInfo Info(&Machine);
  MachineFunction &Body = Info.getOrCreateMachineFunction(*Host);
  Body.getFrameInfo().setMaxCallFrameSize(0);
  if (Kind == Frame::Demanding) {
    Host->addFnAttr("frame-pointer", "all");
    Body.getFrameInfo().CreateStackObject(8, Align(256), false);
    Body.getFrameInfo().CreateVariableSizedObject(Align(256), nullptr);
  }
  return Target.registers().getReservedRegs(Body);
}

/// Members that do not overlap, without those that are only there because a
/// part of them is. Each name has a space before it.
std::string cover(const Probe &Target, const BitVector &Set) {
  const TargetRegisterInfo &Info = Target.registers();
  std::vector<unsigned> Whole, Chosen;
  auto IsIn = [&](MCPhysReg Part) { return Set.test(Part); };
  auto IsTaken = [&](MCPhysReg Part) {
    return IsIn(Part) || Info.isArtificial(Part);
  };
  for (unsigned Register : Set.set_bits())
    if (all_of(Info.subregs(Register), IsTaken) ||
        none_of(Info.subregs(Register), IsIn))
      Whole.push_back(Register);
  sort(Whole, [&](unsigned A, unsigned B) {
    return std::pair(range_size(Info.subregs(B)), A) <
           std::pair(range_size(Info.subregs(A)), B);
  });
  auto IsNameless = [&](unsigned Register) {
    return Info.isArtificial(Register) && !Info.superregs(Register).empty();
  };
  for (unsigned Register : Whole)
    if (!IsNameless(Register) && none_of(Chosen, [&](unsigned Other) {
          return Info.regsOverlap(Register, Other);
        }))
      Chosen.push_back(Register);
  sort(Chosen);
  std::string Text;
  for (unsigned Register : Chosen)
    Text += " " + Target.registerName(Register);
  return Text;
}

void printStatement(StringRef Keyword, const std::string &List,
                    const Twine &Condition = "") {
  if (!List.empty())
    outs() << Keyword << List << Condition << '\n';
}

BitVector without(BitVector Set, const BitVector &Others) {
  return Set.reset(Others);
}

bool mayChangeReservations(StringRef Feature) {
  return Feature.starts_with("reserve-") ||
         is_contained({"avx512f", "egpr", "sve", "sme", "sme2", "e", "d32",
                       "sgpr-init-bug", "thumb-mode", "mai-insts"},
                      Feature);
}

} // namespace

void dagmir::printReservations(const Architecture &Arch) {
  Probe Target(Arch);
  BitVector Usual = reservedRegisters(Target, Frame::Simple);
  BitVector Always = Usual;
  BitVector Pointers =
      without(reservedRegisters(Target, Frame::Demanding), Usual);
  for (const auto &Feature : Target.subtarget().getAllProcessorFeatures()) {
    StringRef Name = Feature.Key;
    if (!mayChangeReservations(Name))
      continue;
    Probe Changed(Arch, {"", ("+" + Name).str()});
    BitVector With = reservedRegisters(Changed, Frame::Simple);
    printStatement("reserved", cover(Target, without(With, Usual)),
                   " if " + Name);
    printStatement("reserved", cover(Target, without(Usual, With)),
                   " if !" + Name);
    Always &= With;
    Pointers |= without(reservedRegisters(Changed, Frame::Demanding), With);
  }
  printStatement("reserved", cover(Target, Always));
  if (Target.triple().isAMDGCN())
    for (StringRef Key :
         {"scratchRSrcReg", "frameOffsetReg", "stackPtrOffsetReg",
          "wwmReservedRegs", "vgprForAGPRCopy", "sgprForEXECCopy",
          "longBranchReservedReg"})
      outs() << "reserved-by " << Key << '\n';
  printStatement("frame-pointers", cover(Target, Pointers));

  const TargetInstrInfo &Opcodes = Target.instructions();
  outs() << "call-frame " << Opcodes.getName(Opcodes.getCallFrameSetupOpcode())
         << ' ' << Opcodes.getName(Opcodes.getCallFrameDestroyOpcode()) << '\n';
}
