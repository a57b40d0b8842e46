// Prints what LLVM answers to the queries that dagmir derives for itself.
//
// Each line is `QUERY ARGUMENT... = ANSWER...`. Ids are LLVM's numbers, and -1
// is none. A `subtarget` line sets the subtarget for the lines after it.

#include "export/configurations.h"
#include "export/entry.h"

#include <random>
#include <set>

using namespace llvm;
using namespace dagmir;

namespace {

using Class = const TargetRegisterClass *;
using Numbers = std::vector<int64_t>;

int64_t id(Class Class) { return Class ? int64_t(Class->getID()) : -1; }

template <typename Range> Numbers numbers(const Range &Items) {
  return Numbers(Items.begin(), Items.end());
}

void print(const Twine &Query, const Numbers &Arguments,
           const Numbers &Answer) {
  outs() << Query;
  for (int64_t Number : Arguments)
    outs() << ' ' << Number;
  outs() << " =";
  for (int64_t Number : Answer)
    outs() << ' ' << Number;
  outs() << '\n';
}

/// Lets about \p Budget of \p Total cases through, or all if they are fewer.
class Sampler {
public:
  Sampler(uint64_t Budget, uint64_t Total) : Budget(Budget), Total(Total) {}
  bool take() { return Random() % Total < Budget; }

private:
  uint64_t Budget, Total;
  std::mt19937 Random;
};

void printRegisterAnswers(const TargetRegisterInfo &Info) {
  Sampler Sample(1000, Info.getNumRegs());
  for (unsigned Register : seq(1u, Info.getNumRegs())) {
    print("register " + StringRef(Info.getName(Register)).lower(), {},
          {Register, Info.isConstantPhysReg(Register)});
    if (!Sample.take())
      continue;
    Numbers Parts, Overlapping, Inner, Preserving;
    for (unsigned Index : seq(1u, Info.getNumSubRegIndices())) {
      MCRegister Part = Info.getSubReg(Register, Index);
      Parts.push_back(Part ? int64_t(Part.id()) : -1);
    }
    for (unsigned Other : seq(1u, Info.getNumRegs()))
      if (Info.regsOverlap(Register, Other)) {
        Overlapping.push_back(Other);
        if (Info.isSubRegisterEq(Register, Other))
          Inner.push_back(Other);
      }
    for (const uint32_t *Mask : Info.getRegMasks())
      Preserving.push_back(Mask[Register / 32] >> Register % 32 & 1);
    print("parts", {Register}, Parts);
    print("overlapping", {Register}, Overlapping);
    print("inner", {Register}, Inner);
    print("preserving", {Register}, Preserving);

    // LLVM's answer is undefined for a type that no class of the register has.
    std::set<MVT> Types;
    for (Class Holder : Info.regclasses())
      if (Holder->contains(Register))
        Types.insert(Info.legalclasstypes_begin(*Holder),
                     Info.legalclasstypes_end(*Holder));
    if (!Types.empty())
      print("minimal any", {Register},
            {id(Info.getMinimalPhysRegClass(Register))});
    for (MVT Type : Types)
      print("minimal " + typeName(Type), {Register},
            {id(Info.getMinimalPhysRegClass(Register, Type))});
  }
}

void printLatticeAnswers(const TargetRegisterInfo &Info) {
  std::vector<std::pair<Class, unsigned>> Projections;
  for (Class Outer : Info.regclasses()) {
    Numbers Subclasses, Meets, WithSub;
    for (Class Other : Info.regclasses()) {
      Subclasses.push_back(Outer->hasSubClassEq(Other));
      Meets.push_back(id(Info.getCommonSubClass(Outer, Other)));
    }
    for (unsigned Index : seq(1u, Info.getNumSubRegIndices())) {
      WithSub.push_back(id(Info.getSubClassWithSubReg(Outer, Index)));
      if (WithSub.back() >= 0)
        Projections.emplace_back(Outer, Index);
    }
    print("members", {id(Outer)}, numbers(Outer->getRegisters()));
    print("subclasses", {id(Outer)}, Subclasses);
    print("meets", {id(Outer)}, Meets);
    print("with-sub", {id(Outer)}, WithSub);
    print("allocatable", {id(Outer)}, {id(Info.getAllocatableClass(Outer))});
  }

  Sampler Sample(4000, Projections.size());
  for (auto [Outer, Index] : Projections) {
    if (!Sample.take())
      continue;
    Numbers Matches;
    for (Class Inner : Info.regclasses())
      Matches.push_back(id(Info.getMatchingSuperRegClass(Outer, Inner, Index)));
    print("matching-super", {id(Outer), Index}, Matches);
  }
}

void printOpcodeAnswers(const TargetInstrInfo &Info) {
  for (unsigned Opcode : seq(Info.getNumOpcodes())) {
    const MCInstrDesc &Descriptor = Info.get(Opcode);
    Numbers Answer = {Opcode, int64_t(Descriptor.getFlags()),
                      Descriptor.getNumDefs()};
    for (unsigned Operand : seq(Descriptor.getNumOperands()))
      Answer.push_back(Descriptor.getOperandConstraint(Operand, MCOI::TIED_TO));
    append_range(Answer, Descriptor.implicit_defs());
    Answer.push_back(-1);
    append_range(Answer, Descriptor.implicit_uses());
    print("opcode " + Info.getName(Opcode), {}, Answer);
  }
}

/// The lists are long, so they are compared by this digest.
class Digest {
public:
  void add(Class Class) { State = State * 1000003 + uint32_t(id(Class) + 1); }
  int64_t value() const { return State; }

private:
  uint32_t State = 0;
};

void printSubtargetAnswers(const Probe &Target, ArrayRef<SlotPlace> Slots) {
  outs() << "types =";
  for (MVT Type : MVT::all_valuetypes())
    if (TypeClasses Classes = Target.typeClasses(Type); Classes.Uniform)
      outs() << ' ' << typeName(Type) << ':' << id(Classes.Uniform) << ':'
             << id(Classes.Divergent) << ':' << int(Classes.IsLegal);
  outs() << '\n';
  Digest SlotClasses, CrossCopies;
  for (SlotPlace Slot : Slots)
    if (Class Found = Target.slotClass(Slot))
      SlotClasses.add(Found);
  for (Class Copied : Target.registers().regclasses())
    CrossCopies.add(Target.registers().getCrossCopyRegClass(Copied));
  print("rounding", {}, numbers(Target.roundingRegisters()));
  print("slot-classes", {}, {SlotClasses.value()});
  print("cross-copies", {}, {CrossCopies.value()});
}

/// The seed and the features differ from those that the rules were found with.
void printSubtargets(const Architecture &Arch, ArrayRef<SlotPlace> Slots) {
  bool AsCaptured = false;
  for (const Configuration &Config :
       sampleConfigurations(Arch, Mixing::AnyFeature, Arch.MixCount / 3, 2)) {
    Probe Target(Arch, Config);
    const MCSubtargetInfo &Info = Target.subtarget();
    outs() << "subtarget " << Config.Cpu << ' '
           << (AsCaptured ? featureChanges(Info) : Config.Features) << " =\n";
    printSubtargetAnswers(Target, Slots);

    FeatureBitset Bits =
        AsCaptured ? Info.getFeatureBits()
                   : describedFeatures(Info, Config.Cpu, Config.Features);
    outs() << "features =";
    for (const SubtargetFeatureKV &Feature : Info.getAllProcessorFeatures())
      if (Bits.test(Feature.Value))
        outs() << ' ' << Feature.Key;
    outs() << '\n';
    AsCaptured = !AsCaptured;
  }
}

} // namespace

int dagmir::answersMain(int Count, char **Arguments) {
  const Architecture *Arch = findArchitecture(Count == 2 ? Arguments[1] : "");
  if (!Arch)
    return printTargetUsage("answers");
  initializeTargets();
  Probe Target(*Arch);
  printRegisterAnswers(Target.registers());
  printLatticeAnswers(Target.registers());
  printOpcodeAnswers(Target.instructions());
  printSubtargets(*Arch, Target.classedSlots());
  return 0;
}
