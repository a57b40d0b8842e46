#include "capture/interception.h"

#include "common/targets.h"

#include "llvm/CodeGen/MachineFunction.h"

using namespace llvm;
using namespace dagmir;

static Observer *Current;
static const MachineFunction *Selecting;
static bool AwaitsEmission;
static bool IsMuted;

void dagmir::observeSelection(Observer &Watcher) { Current = &Watcher; }

void dagmir::withoutPrintingInstrs(function_ref<void()> Work) {
  IsMuted = true;
  Work();
  IsMuted = false;
}

void dagmir::refuseSelector(StringRef Selector, const Twine &Subject) {
  fail("LLVM selects " + Subject + " with " + Selector +
       ", which builds no DAG. That is its default at -O0 and for `optnone`: "
       "optimise, or pass -fast-isel=false -global-isel=false");
}

// Declares real_NAME, which is LLVM's function, and starts to define the one
// that LLVM's callers reach. wrapped-symbols.txt lists the same symbols.
#define INTERCEPT(Result, Name, Symbol, ...)                                   \
  Result real_##Name(__VA_ARGS__) asm("__real_" Symbol);                       \
  Result wrap_##Name(__VA_ARGS__) asm("__wrap_" Symbol);                       \
  Result wrap_##Name(__VA_ARGS__)

INTERCEPT(void, setUp,
          "_ZN4llvm20FunctionLoweringInfo3setERKNS_8FunctionERNS_"
          "15MachineFunctionEPNS_12SelectionDAGE",
          FunctionLoweringInfo &Lowering, const Function &Source,
          MachineFunction &Function, void *Dag) {
  real_setUp(Lowering, Source, Function, Dag);
  Selecting = &Function;
  Current->beginFunction(Lowering);
}

INTERCEPT(bool, startFastISel, "_ZN4llvm8FastISel14lowerArgumentsEv", void *) {
  refuseSelector("FastISel", "@" + Selecting->getName());
}

INTERCEPT(void, schedule,
          "_ZN4llvm18ScheduleDAGSDNodes3RunEPNS_12SelectionDAGEPNS_"
          "17MachineBasicBlockE",
          void *Self, void *Dag, void *Block) {
  Current->schedule([&] { real_schedule(Self, Dag, Block); });
  AwaitsEmission = true;
}

INTERCEPT(MachineBasicBlock *, emit,
          "_ZN4llvm18ScheduleDAGSDNodes12EmitScheduleERNS_"
          "26MachineInstrBundleIteratorINS_12MachineInstrELb0EEE",
          Scheduler &Self, Observer::Position &At) {
  MachineBasicBlock *Last = nullptr;
  Current->emit(Self, At, [&] { Last = real_emit(Self, At); });
  AwaitsEmission = false;
  return Last;
}

INTERCEPT(Observer::Position, split,
          "_ZN4llvm31findSplitPointForStackProtectorEPNS_"
          "17MachineBasicBlockERKNS_15TargetInstrInfoE",
          MachineBasicBlock *Block, const TargetInstrInfo &Instrs) {
  Observer::Position At = real_split(Block, Instrs);
  Current->split(*Block, At);
  return At;
}

// The last call before LLVM finishes the function.
INTERCEPT(void, finishBlocks,
          "_ZN4llvm23SwiftErrorValueTracking14propagateVRegsEv", void *Self) {
  real_finishBlocks(Self);
  if (AwaitsEmission)
    fail("this scheduler makes no schedule: choose another -pre-RA-sched");
  Current->endFunction();
}

INTERCEPT(void, printInstr,
          "_ZNK4llvm12MachineInstr5printERNS_11raw_ostreamEbbbbPKNS_"
          "15TargetInstrInfoE",
          const void *Self, void *Out, bool IsStandalone, bool SkipsOperands,
          bool SkipsLocation, bool EndsLine, const void *Instrs) {
  if (!IsMuted)
    real_printInstr(Self, Out, IsStandalone, SkipsOperands, SkipsLocation,
                    EndsLine, Instrs);
}
