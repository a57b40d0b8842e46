// All that depends on a subtarget's features.

#include "export/configurations.h"
#include "export/rules.h"
#include "export/sections.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace llvm;
using namespace dagmir;

namespace {

using ClassList = std::vector<const TargetRegisterClass *>;
/// The right-hand sides of the lines about one subject.
using Lines = std::vector<std::string>;

/// What one subtarget answered.
struct Observation {
  Configuration Config;
  FeatureBitset Features;
  std::vector<TypeClasses> Types;
  ClassList CrossCopies;
  std::string RoundingRegisters;
  /// Subtargets share a few long lists, so this is an index of one.
  unsigned SlotList;
};

class Survey {
public:
  explicit Survey(const Architecture &Arch)
      : Arch(Arch), Default(Arch), Slots(Default.classedSlots()) {
    for (const Configuration &Config :
         sampleConfigurations(Arch, Mixing::Conditions, Arch.MixCount, 1))
      observe(Config);
    for (StringRef Name : split(Arch.Conditions, ' '))
      addConditions(Name);
  }

  void printRounding() {
    print("rounding", explain("rounding", "none", [](const auto &Seen) {
            return Seen.RoundingRegisters;
          }));
  }

  void printTypes() {
    MapVector<Lines, std::string, std::map<Lines, unsigned>> Groups;
    for (MVT Type : MVT::all_valuetypes()) {
      Lines Rules = explain(typeName(Type), "none", [&](const auto &Seen) {
        return spell(Seen.Types[Type.SimpleTy]);
      });
      Groups[Rules] += " " + typeName(Type).str();
    }
    for (const auto &[Rules, Types] : Groups)
      print("type" + Types, Rules);
  }

  void printCrossCopies() {
    for (const TargetRegisterClass *Class : Default.registers().regclasses()) {
      std::string Name = Default.className(Class);
      auto Differs = [&](const Observation &Seen) {
        return Seen.CrossCopies[Class->getID()] != Class;
      };
      if (any_of(Observations, Differs))
        print("cross-copy " + Name, explain(Name, Name, [&](const auto &Seen) {
                return Default.className(Seen.CrossCopies[Class->getID()]);
              }));
    }
  }

  SlotClassNames printOperandClasses() {
    SlotClassNames Names;
    std::map<ClassList, std::string> Known;
    for (auto [Number, Slot] : enumerate(Slots)) {
      ClassList Variants;
      for (const ClassList &List : SlotLists)
        Variants.push_back(List[Number]);
      auto [Entry, IsNew] = Known.try_emplace(Variants);
      if (IsNew)
        Entry->second = defineOperandClass(Variants);
      if (Entry->second != "none")
        Names[{Slot.Opcode, Slot.Operand}] = Entry->second;
    }
    return Names;
  }

private:
  void observe(const Configuration &Config) {
    Probe Target(Arch, Config);
    Observation Seen;
    Seen.Config = Config;
    Seen.Types.resize(MVT::VALUETYPE_SIZE);
    for (MVT Type : MVT::all_valuetypes())
      Seen.Types[Type.SimpleTy] = Target.typeClasses(Type);
    for (const TargetRegisterClass *Class : Target.registers().regclasses())
      Seen.CrossCopies.push_back(
          Target.registers().getCrossCopyRegClass(Class));

    std::vector<std::string> Rounding;
    for (MCPhysReg Register : Target.roundingRegisters())
      Rounding.push_back(Target.registerName(Register));
    Seen.RoundingRegisters = Rounding.empty() ? "none" : join(Rounding, " ");

    ClassList List;
    for (SlotPlace Slot : Slots)
      List.push_back(Target.slotClass(Slot));
    Seen.SlotList = find(SlotLists, List) - SlotLists.begin();
    if (Seen.SlotList == SlotLists.size())
      SlotLists.push_back(std::move(List));

    // The rules must hold for the features that a user names, and for those
    // that LLVM ends up with and a captured file records.
    const MCSubtargetInfo &Info = Target.subtarget();
    Seen.Features = describedFeatures(Info, Config.Cpu, Config.Features);
    Observations.push_back(Seen);
    if (Seen.Features != Info.getFeatureBits()) {
      Seen.Features = Info.getFeatureBits();
      Observations.push_back(Seen);
    }
  }

  void addConditions(StringRef Feature) {
    unsigned Number = featureNumber(Default.subtarget(), Feature);
    BitVector Holds;
    for (const Observation &Seen : Observations)
      Holds.push_back(Seen.Features.test(Number));
    Conditions.push_back({Feature.str(), Holds});
    Conditions.push_back({"!" + Feature.str(), Holds.flip()});
  }

  /// \p Implicit is the answer that needs no line.
  Lines explain(StringRef Subject, StringRef Implicit,
                function_ref<std::string(const Observation &)> AnswerOf) {
    std::vector<std::string> Answers;
    Answers.reserve(Observations.size());
    for (const Observation &Seen : Observations)
      Answers.push_back(AnswerOf(Seen));
    std::optional<std::vector<Rule>> Rules = findRules(Conditions, Answers);
    if (!Rules)
      fail("the conditions of " + Arch.Name + " do not explain " + Subject +
           contradiction(Answers));

    Lines Result;
    for (const Rule &Rule : *Rules) {
      std::string Line = Rule.Answer + (Rule.Conditions.empty() ? "" : " if");
      for (unsigned Number : Rule.Conditions)
        Line += " " + Conditions[Number].Text;
      if (Line != Implicit)
        Result.push_back(Line);
    }
    return Result;
  }

  /// Two observations that differ although no condition tells them apart.
  std::string contradiction(const std::vector<std::string> &Answers) const {
    auto Describe = [&](size_t Number) {
      const Configuration &Config = Observations[Number].Config;
      return "\n  " + Config.Cpu + " " + Config.Features + ": " +
             Answers[Number];
    };
    std::map<std::vector<bool>, size_t> FirstWith;
    for (size_t Number : seq(Answers.size())) {
      std::vector<bool> Truths;
      Truths.reserve(Conditions.size());
      for (const Condition &Condition : Conditions)
        Truths.push_back(Condition.Holds.test(Number));
      size_t First = FirstWith.try_emplace(Truths, Number).first->second;
      if (Answers[First] != Answers[Number])
        return Describe(First) + Describe(Number);
    }
    return "";
  }

  /// LLVM's libraries keep no names for these, so one is made of the variants.
  std::string defineOperandClass(const ClassList &Variants) {
    if (all_equal(Variants))
      return Default.className(Variants.front());
    std::set<std::string> Parts;
    for (const TargetRegisterClass *Class : Variants)
      if (Class)
        Parts.insert(Default.className(Class));
    std::string Name = *Parts.begin() + "-var";
    if (unsigned Earlier = NameUses[Name]++)
      Name += utostr(Earlier + 1);
    print("operand-class " + Name, explain(Name, "", [&](const auto &Seen) {
            return Default.className(Variants[Seen.SlotList]);
          }));
    return Name;
  }

  std::string spell(const TypeClasses &Classes) const {
    std::string Text = Default.className(Classes.Uniform);
    if (Classes.Divergent != Classes.Uniform)
      Text += " divergent(" + Default.className(Classes.Divergent) + ")";
    return Classes.Uniform && !Classes.IsLegal ? Text + " illegal" : Text;
  }

  static void print(const std::string &Subject, const Lines &Rules) {
    for (const std::string &Rule : Rules)
      outs() << Subject << " = " << Rule << '\n';
  }

  const Architecture &Arch;
  Probe Default;
  std::vector<SlotPlace> Slots;
  std::vector<ClassList> SlotLists;
  std::vector<Observation> Observations;
  std::vector<Condition> Conditions;
  std::map<std::string, unsigned> NameUses;
};

} // namespace

SlotClassNames dagmir::printRules(const Architecture &Arch) {
  Survey Survey(Arch);
  Survey.printRounding();
  Survey.printTypes();
  Survey.printCrossCopies();
  return Survey.printOperandClasses();
}
