// Prints a whole description.

#include "export/entry.h"
#include "export/sections.h"

using namespace llvm;
using namespace dagmir;

static void printHeading(StringRef Title) { outs() << "\n# " << Title << '\n'; }

static void printDescription(const Architecture &Arch) {
  Probe Target(Arch);
  outs() << "dagmir-target 1\nmachine " << Arch.Name << '\n';
  printHeading("Features and processors");
  printFeatures(Target);
  printHeading("Registers");
  printRegisters(Target);
  printHeading("Register classes");
  printClasses(Target);
  printHeading("What depends on features");
  SlotClassNames Classes = printRules(Arch);
  printHeading("Registers that calls preserve");
  printMasks(Target);
  printHeading("Target flags");
  printTargetFlags(Target);
  printHeading("Opcodes");
  printOpcodes(Target, Classes);
  printHeading("What the machine keeps for itself");
  printReservations(Arch);
  const Triple &Triple = Target.triple();
  if (Triple.isX86() || Triple.isAArch64() || Triple.isRISCV()) {
    printHeading("The features that opcodes need");
    printAvailability(Target);
  }
  if (Triple.isAArch64() || Triple.isRISCV()) {
    printHeading("Offsets from a base");
    printOffsets(Target);
  }
}

int dagmir::exportMain(int Count, char **Arguments) {
  StringRef Name = Count == 2 ? Arguments[1] : "";
  const Architecture *Arch = findArchitecture(Name);
  if (!Arch && Name != "standard")
    return printTargetUsage("export");

  initializeTargets();
  outs() << "# Generated from LLVM 22 by `dagmir-llvm export " << Name
         << "`. Do not edit.\n";
  if (Arch)
    printDescription(*Arch);
  else
    printStandardOpcodes();
  return 0;
}
