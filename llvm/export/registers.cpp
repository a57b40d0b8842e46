// Registers, their parts, classes and masks.

#include "export/sections.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;
using namespace dagmir;

namespace {

using Registers = std::vector<MCPhysReg>;

/// Shorter runs read better spelled out.
constexpr size_t ShortestRun = 4;

/// A name taken apart: "x2_x3" has the texts "x", "_x", "" around 2 and 3.
struct SplitName {
  std::vector<std::string> Texts = {""};
  std::vector<int> Numbers;

  explicit SplitName(StringRef Name) {
    while (!Name.empty()) {
      int Number;
      bool IsPadded = Name.size() > 1 && Name[0] == '0' && isDigit(Name[1]);
      if (isDigit(Name[0]) && !IsPadded && !Name.consumeInteger(10, Number)) {
        Numbers.push_back(Number);
        Texts.emplace_back();
      } else {
        Texts.back() += Name[0];
        Name = Name.drop_front();
      }
    }
  }

  /// How each number grows towards \p Next. Empty if no pattern joins them.
  std::vector<int> stepsTo(const SplitName &Next) const {
    std::vector<int> Steps;
    if (Texts == Next.Texts)
      for (auto [From, To] : zip(Numbers, Next.Numbers))
        Steps.push_back(To - From);
    if (any_of(Steps, [](int Step) { return Step < 0; }))
      Steps.clear();
    return Steps;
  }
};

std::string stepSuffix(int Step) { return Step == 1 ? "" : "/" + itostr(Step); }

std::string pattern(const SplitName &First, const SplitName &Last,
                    ArrayRef<int> Steps) {
  std::string Text = First.Texts[0];
  for (auto [At, Step] : enumerate(Steps)) {
    std::string From = itostr(First.Numbers[At]);
    std::string To = itostr(Last.Numbers[At]);
    Text += Step ? (Twine("{") + From + ".." + To + stepSuffix(Step) + "}").str()
                 : From;
    Text += First.Texts[At + 1];
  }
  return Text;
}

void printDeclarations(const Probe &Target) {
  std::vector<SplitName> Names;
  for (unsigned Register : seq(Target.registers().getNumRegs()))
    Names.emplace_back(Target.registerName(Register));

  std::string Line;
  for (size_t First = 1, End; First < Names.size(); First = End) {
    End = First + 1;
    std::vector<int> Steps;
    if (End < Names.size())
      Steps = Names[First].stepsTo(Names[End]);
    while (!Steps.empty() && End < Names.size() &&
           Names[End - 1].stepsTo(Names[End]) == Steps)
      ++End;
    if (End - First < ShortestRun)
      End = First + 1;
    std::string Item = End == First + 1
                           ? Target.registerName(First)
                           : pattern(Names[First], Names[End - 1], Steps);
    if (!Line.empty() && Line.size() + Item.size() > 90)
      outs() << "registers" << std::exchange(Line, "") << '\n';
    Line += " " + Item;
  }
  outs() << "registers" << Line << '\n';
}

/// Each item has a space before it.
std::string list(const Probe &Target, ArrayRef<MCPhysReg> Rest) {
  std::string Text;
  while (!Rest.empty()) {
    int Step = Rest.size() > 1 ? Rest[1] - Rest[0] : 0;
    size_t Length = 1;
    while (Step > 0 && Length < Rest.size() &&
           Rest[Length] - Rest[Length - 1] == Step)
      ++Length;
    Text += " " + Target.registerName(Rest[0]);
    if (Length < ShortestRun)
      Length = 1;
    else
      Text += ".." + Target.registerName(Rest[Length - 1]) + stepSuffix(Step);
    Rest = Rest.drop_front(Length);
  }
  return Text;
}

Registers registersWhere(const Probe &Target,
                         function_ref<bool(unsigned)> Test) {
  Registers Found;
  for (unsigned Register : seq(1u, Target.registers().getNumRegs()))
    if (Test(Register))
      Found.push_back(Register);
  return Found;
}

void printList(const Probe &Target, StringRef Keyword,
               ArrayRef<MCPhysReg> Items) {
  if (!Items.empty())
    outs() << Keyword << list(Target, Items) << '\n';
}

void printIndices(const TargetRegisterInfo &Info) {
  // An unknown size or offset is -1 in 16 bits, and sums of them wrap.
  auto IsKnown = [](unsigned Value) { return Value < 0x8000; };
  for (unsigned Index : seq(1u, Info.getNumSubRegIndices())) {
    outs() << "index " << Info.getSubRegIndexName(Index);
    if (unsigned Bits = Info.getSubRegIdxSize(Index); IsKnown(Bits))
      outs() << " bits(" << Bits << ')';
    if (unsigned Offset = Info.getSubRegIdxOffset(Index); IsKnown(Offset))
      outs() << " offset(" << Offset << ')';
    uint64_t Lanes = Info.getSubRegIndexLaneMask(Index).getAsInteger();
    outs() << " lanes(0x" << utohexstr(Lanes, true) << ")\n";
  }
}

/// Sub-registers by index.
using Parts = std::map<unsigned, int>;

/// How far each part moves from one register to the next. Empty unless they
/// have the same indices and every part moves up.
std::vector<int> stepsBetween(const Parts &From, const Parts &To) {
  std::vector<int> Steps;
  if (From.size() != To.size())
    return {};
  for (auto [Before, After] : zip(From, To)) {
    if (Before.first != After.first || Before.second >= After.second)
      return {};
    Steps.push_back(After.second - Before.second);
  }
  return Steps;
}

void printParts(const Probe &Target) {
  const TargetRegisterInfo &Info = Target.registers();
  // One more than there are registers, to end the last run.
  std::vector<Parts> All(Info.getNumRegs() + 1);
  for (unsigned Register : seq(1u, Info.getNumRegs()))
    for (MCSubRegIndexIterator Part(Register, &Info); Part.isValid(); ++Part)
      All[Register][Part.getSubRegIndex()] = Part.getSubReg().id();

  for (unsigned First = 1, End; First < Info.getNumRegs(); First = End) {
    End = First + 1;
    if (All[First].empty())
      continue;
    std::vector<int> Steps = stepsBetween(All[First], All[End]);
    while (!Steps.empty() && stepsBetween(All[End - 1], All[End]) == Steps)
      ++End;
    if (End - First < ShortestRun)
      End = First + 1;

    auto Column = [&](function_ref<unsigned(unsigned)> Of) {
      return list(Target,
                  to_vector_of<MCPhysReg>(map_range(seq(First, End), Of)));
    };
    outs() << "parts" << Column([](unsigned Outer) { return Outer; }) << ':';
    ListSeparator Comma(",");
    for (unsigned Index : make_first_range(All[First]))
      outs() << Comma << ' ' << Info.getSubRegIndexName(Index) << " ="
             << Column([&](unsigned Outer) { return All[Outer][Index]; });
    outs() << '\n';
  }
}

/// What BOLT assumes of calls and returns, which only its code records.
void printConvention(const Triple &Triple) {
  if (Triple.isX86())
    outs() << "callee-saved rbx rbp r12..r15\n"
              "live-out rax rdx rcx xmm0 xmm1\n";
  if (Triple.isAArch64())
    outs() << "callee-saved x18..x28 fp lr\n";
  if (Triple.isRISCV())
    outs() << "callee-saved x2 x8 x9 x18..x27\n";
}

/// A unit with two roots is how LLVM records that two registers alias.
void printAliases(const Probe &Target) {
  for (MCRegUnit Unit : Target.registers().regunits()) {
    Registers Roots;
    for (MCRegUnitRootIterator Root(Unit, &Target.registers()); Root.isValid();
         ++Root)
      Roots.push_back(*Root);
    if (Roots.size() > 1)
      printList(Target, "alias", Roots);
  }
}

/// The public accessor is undefined for alignments below a byte.
unsigned spillAlignment(const TargetRegisterInfo &Info,
                        const TargetRegisterClass &Class) {
  struct Open : TargetRegisterInfo {
    using TargetRegisterInfo::getRegClassInfo;
  };
  return std::max((Info.*&Open::getRegClassInfo)(Class).SpillAlignment / 8, 1u);
}

void printClass(const Probe &Target, const TargetRegisterClass &Class) {
  const TargetRegisterInfo &Info = Target.registers();
  outs() << "class " << Target.className(&Class) << " bits("
         << Info.getRegSizeInBits(Class).getKnownMinValue() << ") spill("
         << Info.getSpillSize(Class) << ", " << spillAlignment(Info, Class)
         << ") types(";
  ListSeparator Space(" ");
  for (MVT Type : make_range(Info.legalclasstypes_begin(Class),
                             Info.legalclasstypes_end(Class)))
    outs() << Space << typeName(Type);
  bool IsArtificial = Class.getNumRegs() && all_of(Class, [&](MCPhysReg Member) {
    return Info.isArtificial(Member);
  });
  outs() << ')' << (IsArtificial ? " artificial" : "")
         << (Class.isAllocatable() ? "" : " unallocatable")
         << (Class.expensiveOrImpossibleToCopy() ? " uncopyable" : "")
         << (Info.isDivergentRegClass(&Class) ? " divergent" : "") << ':'
         << (Class.getNumRegs() ? list(Target, Class.getRegisters()) : " none")
         << '\n';
}

/// Prints a line wherever LLVM does not answer as dagmir would derive: with the
/// class itself, or else its first subclass, whose members all have the part.
void printWithSubOverrides(const Probe &Target) {
  const TargetRegisterInfo &Info = Target.registers();
  std::vector<BitVector> IndicesOf(Info.getNumRegs());
  for (unsigned Register : seq(1u, Info.getNumRegs())) {
    IndicesOf[Register].resize(Info.getNumSubRegIndices());
    for (MCSubRegIndexIterator Part(Register, &Info); Part.isValid(); ++Part)
      IndicesOf[Register].set(Part.getSubRegIndex());
  }
  std::vector<BitVector> Shared;
  for (const TargetRegisterClass *Class : Info.regclasses()) {
    Shared.emplace_back(Info.getNumSubRegIndices(), Class->getNumRegs() != 0);
    for (MCPhysReg Member : *Class)
      Shared.back() &= IndicesOf[Member];
  }

  for (const TargetRegisterClass *Class : Info.regclasses()) {
    std::vector<const TargetRegisterClass *> Candidates = {Class};
    for (const TargetRegisterClass *Other : Info.regclasses())
      if (Class->hasSubClass(Other))
        Candidates.push_back(Other);
    for (unsigned Index : seq(1u, Info.getNumSubRegIndices())) {
      auto Derived = find_if(Candidates, [&](const TargetRegisterClass *Sub) {
        return Shared[Sub->getID()].test(Index);
      });
      auto *Actual = Info.getSubClassWithSubReg(Class, Index);
      if (Actual != (Derived == Candidates.end() ? nullptr : *Derived))
        outs() << "with-sub " << Target.className(Class) << ' '
               << Info.getSubRegIndexName(Index) << " = "
               << Target.className(Actual) << '\n';
    }
  }
}

} // namespace

void dagmir::printRegisters(const Probe &Target) {
  printDeclarations(Target);
  printList(Target, "constant", registersWhere(Target, [&](unsigned Register) {
              return Target.registers().isConstantPhysReg(Register);
            }));
  printList(Target, "scratch", Target.scratchRegisters());
  printConvention(Target.triple());
  printAliases(Target);
  printIndices(Target.registers());
  printParts(Target);
}

void dagmir::printClasses(const Probe &Target) {
  outs() << "complete-classes\n";
  for (const TargetRegisterClass *Class : Target.registers().regclasses())
    printClass(Target, *Class);
  printWithSubOverrides(Target);
}

void dagmir::printMasks(const Probe &Target) {
  const TargetRegisterInfo &Info = Target.registers();
  for (auto [Name, Mask] : zip(Info.getRegMaskNames(), Info.getRegMasks())) {
    const uint32_t *Words = Mask;
    Registers Preserved = registersWhere(Target, [&](unsigned Register) {
      return Words[Register / 32] >> Register % 32 & 1;
    });
    outs() << "mask " << StringRef(Name).lower() << ':'
           << (Preserved.empty() ? " none" : list(Target, Preserved)) << '\n';
  }
}
