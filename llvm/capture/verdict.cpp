#include "capture/verdict.h"

#include "capture/draft.h"
#include "capture/interception.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"

using namespace llvm;
using namespace dagmir;

void dagmir::writeVerdict(Draft &Out, MachineFunction &Function) {
  // The verifier expects this of a function with calls, and the next pass sets
  // it.
  MachineFrameInfo &Frame = Function.getFrameInfo();
  bool Adjusted = Frame.adjustsStack();
  Frame.setAdjustsStack(true);
  std::string Report;
  raw_string_ostream Stream(Report);
  bool Passes = false;
  withoutPrintingInstrs([&] {
    Passes = Function.verify(static_cast<Pass *>(nullptr), nullptr, &Stream,
                             /*AbortOnError=*/false);
  });
  Frame.setAdjustsStack(Adjusted);
  if (Passes)
    return;
  StringRef Reason = StringRef(Report).split("*** Bad machine code: ").second;
  Out << "  properties failsVerification ; "
      << Reason.split('\n').first.rtrim(" *") << '\n';
}

void dagmir::writeReserved(Draft &Out, const MachineFunction &Function) {
  const TargetRegisterInfo &Info = *Function.getSubtarget().getRegisterInfo();
  BitVector Reserved = Info.getReservedRegs(Function);
  StringRef Separator = "  reserved ";
  for (unsigned Reg : Reserved.set_bits())
    if (!Function.getRegInfo().use_empty(Reg) && !Info.isConstantPhysReg(Reg))
      (Out << std::exchange(Separator, ", ")).reg(Reg);
  if (Separator == ", ")
    Out << '\n';
}
