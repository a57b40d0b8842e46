// The x86-64 instructions that have a form with memory in a register's place.

#include "export/entry.h"
#include "export/probe.h"

#include "llvm/Support/X86FoldTablesUtils.h"

// The X86 library defines these, but its headers are not installed.
namespace llvm {
struct X86FoldTableEntry {
  unsigned RegisterForm;
  unsigned MemoryForm;
  uint16_t Flags;
};
const X86FoldTableEntry *lookupFoldTable(unsigned Opcode, unsigned Operand);
const X86FoldTableEntry *lookupTwoAddrFoldTable(unsigned Opcode);
} // namespace llvm

using namespace llvm;
using namespace dagmir;

static void printFold(const TargetInstrInfo &Opcodes,
                      const X86FoldTableEntry &Entry, unsigned Operand,
                      StringRef Access) {
  unsigned Alignment = 1 << ((Entry.Flags & TB_ALIGN_MASK) >> TB_ALIGN_SHIFT);
  outs() << "    (" << Opcodes.getName(Entry.RegisterForm) << ", " << Operand
         << ", " << Access << ", " << Opcodes.getName(Entry.MemoryForm) << ", "
         << Alignment << "),\n";
}

int dagmir::foldsMain(int Count, char **) {
  if (Count != 1) {
    errs() << "usage: dagmir-llvm folds\n";
    return 2;
  }
  initializeTargets();
  Probe Target(*findArchitecture("x86_64"));
  const TargetInstrInfo &Opcodes = Target.instructions();
  constexpr unsigned LastFoldedOperand = 4;
  outs() << "// Generated from LLVM 22 by `dagmir-llvm folds`. Do not edit.\n"
         << "&[\n";
  for (unsigned Opcode : seq(Opcodes.getNumOpcodes())) {
    if (const X86FoldTableEntry *Entry = lookupTwoAddrFoldTable(Opcode))
      printFold(Opcodes, *Entry, 0, "Update");
    for (unsigned Operand : seq_inclusive(0u, LastFoldedOperand))
      if (const X86FoldTableEntry *Entry = lookupFoldTable(Opcode, Operand)) {
        bool Stores = Operand == 0 && (Entry->Flags & TB_FOLDED_STORE);
        printFold(Opcodes, *Entry, Operand, Stores ? "Store" : "Load");
      }
  }
  outs() << "]\n";
  return 0;
}
