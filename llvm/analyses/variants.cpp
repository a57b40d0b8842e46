#include "analyses/variants.h"
#include "export/rules.h"

#include "llvm/ADT/StringExtras.h"

#include <map>
#include <random>

using namespace llvm;
using namespace dagmir;

namespace {

using Values = std::vector<int64_t>;

/// Stands for symbols, and for all immediates that are not tried.
constexpr int64_t LargeImmediate = 1000003;

struct Outcome {
  /// Zero if there is none.
  unsigned Class = 0;
  bool IsZeroIdiom = false, BreaksDependencies = false;
  bool IsMove = false, IsCall = false;
  uint64_t Independent = 0, Clears = 0;

  bool operator<(const Outcome &Other) const { return key() < Other.key(); }
  std::tuple<unsigned, bool, bool, bool, bool, uint64_t, uint64_t> key() const {
    return {Class,  IsZeroIdiom, BreaksDependencies, IsMove,
            IsCall, Independent, Clears};
  }
};

/// An operand, the number of a variadic opcode's further operands, or whether
/// its first operand is among them.
struct Variable {
  enum { Register, Immediate, Count, Repeat } Kind;
  unsigned Operand;
  Values Domain;
  /// Sets of values that act alike. The first is what a virtual register or a
  /// symbol counts as.
  std::vector<Values> Cells = {};
};

std::string bitList(uint64_t Bits) {
  std::vector<std::string> Numbers;
  for (unsigned Bit : seq(64u))
    if (Bits >> Bit & 1)
      Numbers.push_back(utostr(Bit));
  return "(" + join(Numbers, " ") + ")";
}

class Study {
public:
  Study(Core &Cpu, unsigned Opcode)
      : Cpu(Cpu), Opcode(Opcode), Desc(Cpu.instructions().get(Opcode)) {
    SmallVector<int> Tied;
    for (unsigned Operand : seq(Desc.getNumOperands()))
      Tied.push_back(Desc.getOperandConstraint(Operand, MCOI::TIED_TO));
    for (unsigned Operand : seq(Desc.getNumOperands()))
      if (!is_contained(Tied, int(Operand)))
        Variables.push_back(variable(Operand));
    if (Desc.isVariadic())
      Variables.push_back({Variable::Count, 0, upTo(32)});
    if (Desc.isVariadic() && isVariant() && !Desc.getNumDefs() &&
        Desc.getNumOperands() > 1 && Cpu.slotClass({Opcode, 0}))
      Variables.push_back({Variable::Repeat, 0, {0, -1}});
  }

  std::vector<std::string> rules(function_ref<std::string(unsigned)> CostOf) {
    findWitnesses();
    std::map<Outcome, std::string> Spellings;
    auto Spell = [&](const Values &Sample) {
      auto [Entry, IsNew] = Spellings.try_emplace(ask(Sample));
      if (IsNew)
        Entry->second = spell(Entry->first, Sample, CostOf);
      return Entry->second;
    };
    if (Witnesses.size() == 1 && !isVariant())
      return {Spell(Witnesses.begin()->second.front())};

    for (size_t Number : seq(Variables.size()))
      findCells(Number);
    std::vector<Values> Samples(1500);
    std::vector<std::string> Answers;
    for (Values &Sample : Samples) {
      Sample =
          sample([&](const Variable &Var) { return pick(pick(Var.Cells)); });
      Answers.push_back(Spell(Sample));
    }
    std::vector<Condition> Conditions = conditions(Samples);
    std::optional<std::vector<Rule>> Rules = findRules(Conditions, Answers);
    if (!Rules)
      fail("no rules explain " + Cpu.instructions().getName(Opcode));

    std::vector<std::string> Lines;
    for (const Rule &Rule : *Rules) {
      Lines.push_back(Rule.Answer + (Rule.Conditions.empty() ? "" : " if"));
      for (unsigned Number : Rule.Conditions)
        Lines.back() += " " + Conditions[Number].Text;
    }
    return Lines;
  }

private:
  static Values upTo(int64_t Last) {
    auto All = seq_inclusive<int64_t>(0, Last);
    return Values(All.begin(), All.end());
  }

  bool isVariant() const {
    return Cpu.model().getSchedClassDesc(Desc.getSchedClass())->isVariant();
  }

  Variable variable(unsigned Operand) const {
    const MCOperandInfo &Info = Desc.operands()[Operand];
    if (const TargetRegisterClass *Class = Cpu.slotClass({Opcode, Operand})) {
      Values Members(Class->begin(), Class->end());
      bool IsAddress = Cpu.triple().isX86() &&
                       Info.OperandType != MCOI::OPERAND_REGISTER;
      if (IsAddress || Info.isPredicate() || Info.isOptionalDef() ||
          Members.empty())
        Members.push_back(0);
      return {Variable::Register, Operand, Members};
    }
    if (Operand < Desc.getNumDefs())
      return {Variable::Register, Operand, {0}};
    Values Numbers = upTo(isVariant() ? 255 : 1);
    // ARM packs the kind of an address's shift above its twelve-bit amount.
    if (Cpu.triple().isARM() && isVariant())
      for (int64_t Kind : seq(1, 12))
        for (int64_t Amount : seq(4))
          Numbers.push_back(Kind << 12 | Amount);
    Numbers.push_back(LargeImmediate);
    return {Variable::Immediate, Operand, Numbers};
  }

  MCInst instruction(const Values &Sample) const {
    MCInst Inst;
    Inst.setOpcode(Opcode);
    for (unsigned Left = Desc.getNumOperands(); Left; --Left)
      Inst.addOperand(MCOperand::createReg(0));
    for (auto [Var, Value] : zip(Variables, Sample)) {
      if (Var.Kind == Variable::Repeat) {
        if (Value)
          Inst.getOperand(Desc.getNumOperands() - 1) = Inst.getOperand(0);
        continue;
      }
      if (Var.Kind == Variable::Count) {
        for (int64_t Left = Value; Left; --Left)
          Inst.addOperand(MCOperand::createReg(0));
        continue;
      }
      MCOperand Operand = Var.Kind == Variable::Register
                              ? MCOperand::createReg(Value)
                              : MCOperand::createImm(Value);
      Inst.getOperand(Var.Operand) = Operand;
      if (int Def = Desc.getOperandConstraint(Var.Operand, MCOI::TIED_TO);
          Def >= 0)
        Inst.getOperand(Def) = Operand;
    }
    return Inst;
  }

  Outcome ask(const Values &Sample) const {
    MCInst Inst = instruction(Sample);
    const MCSchedModel &Model = Cpu.model();
    unsigned Id = Model.getProcessorID();
    unsigned Class = Desc.getSchedClass();
    while (Class && Model.getSchedClassDesc(Class)->isVariant())
      Class = Cpu.subtarget().resolveVariantSchedClass(Class, &Inst,
                                                       &Cpu.instructions(), Id);
    if (!Model.getSchedClassDesc(Class)->isValid())
      return {};

    const MCInstrAnalysis &Analysis = Cpu.analysis();
    Outcome Result{Class};
    APInt Independent;
    Result.IsZeroIdiom = Analysis.isZeroIdiom(Inst, Independent, Id);
    Result.BreaksDependencies =
        Result.IsZeroIdiom ||
        Analysis.isDependencyBreaking(Inst, Independent, Id);
    Result.Independent = Independent.getZExtValue();
    Result.IsMove = Analysis.isOptimizableRegisterMove(Inst, Id);
    Result.IsCall = Analysis.isCall(Inst);
    APInt Clears(64 + Desc.implicit_defs().size(), 0);
    Analysis.clearsSuperRegisters(Cpu.registers(), Inst, Clears);
    Result.Clears = Clears.extractBitsAsZExtValue(64, 0);
    return Result;
  }

  std::string spell(const Outcome &Seen, const Values &Sample,
                    function_ref<std::string(unsigned)> CostOf) const {
    if (!Seen.Class)
      return "none";
    std::string Text = CostOf(Seen.Class);
    if (Seen.BreaksDependencies)
      Text += (Seen.IsZeroIdiom ? " zero-idiom" : " independent") +
              (Seen.Independent ? bitList(Seen.Independent) : "");
    Text += Seen.IsMove ? " move" : "";
    Text += Seen.IsCall && !Desc.isCall() ? " call" : "";
    Text += Seen.Clears ? " clears" + bitList(Seen.Clears) : "";
    return Text + (Cpu.triple().isX86() ? postProcessing(Sample) : "");
  }

  /// What the target changes after the descriptor has been built.
  std::string postProcessing(const Values &Sample) const {
    bool MayChange = Desc.mayLoad() || Desc.mayStore();
    if (!MayChange || Desc.isCall() || Desc.isReturn())
      return "";
    std::unique_ptr<mca::Instruction> Built = Cpu.build(instruction(Sample));
    if (!Built)
      return "";
    std::string Text = Built->isALoadBarrier() ? " load-barrier" : "";
    Text += Built->isAStoreBarrier() ? " store-barrier" : "";
    for (MCPhysReg Def : Desc.implicit_defs())
      if (none_of(Built->getDefs(), [&](const mca::WriteState &Write) {
            return Write.getRegisterID() == Def;
          }))
        Text += " untracked(" + Cpu.registerName(Def) + ")";
    return Text;
  }

  template <typename T> const T &pick(const std::vector<T> &Items) {
    return Items[Random() % Items.size()];
  }

  bool isSpecial(int64_t Register) const {
    return !Register || Cpu.registers().isConstant(Register);
  }

  /// Chooses each value, but often repeats an earlier register.
  Values sample(function_ref<int64_t(const Variable &)> Choose) {
    Values Sample;
    for (const Variable &Var : Variables) {
      int64_t Value = Choose(Var);
      if (Var.Kind == Variable::Register && !Sample.empty() && Random() % 2) {
        size_t Other = Random() % Sample.size();
        if (Variables[Other].Kind == Var.Kind &&
            is_contained(Var.Domain, Sample[Other]))
          Value = Sample[Other];
      }
      Sample.push_back(Value);
    }
    return Sample;
  }

  /// Keeps a few instructions for each outcome. Conditions are mostly about
  /// a few values, so the search favours those.
  void findWitnesses() {
    auto Choose = [&](const Variable &Var) {
      if (Var.Kind == Variable::Register) {
        auto Special = find_if(Var.Domain, [&](int64_t Register) {
          return isSpecial(Register);
        });
        return Special != Var.Domain.end() && Random() % 3 == 0
                   ? *Special
                   : pick(Var.Domain);
      }
      static const Values Favourites = {0, 0, 0, 1, 1, 2, 14, 31};
      bool IsFavoured =
          Var.Kind != Variable::Repeat && Random() % 3 && isVariant();
      return pick(IsFavoured ? Favourites : Var.Domain);
    };
    auto Note = [&](const Values &Sample) {
      if (std::vector<Values> &Kept = Witnesses[ask(Sample)]; Kept.size() < 16)
        Kept.push_back(Sample);
    };
    for (unsigned Left = isVariant() ? 600 : 40; Left; --Left)
      Note(sample(Choose));
    // Whether a write clears the rest of its register may hang on one member.
    if (Desc.getNumDefs() && !Cpu.triple().isRISCV())
      for (int64_t Register : Variables.front().Domain)
        Note(with(Witnesses.begin()->second.front(), 0, Register));
  }

  /// Changes one value, and keeps which registers are the same.
  Values with(const Values &Old, size_t Number, int64_t Value) const {
    Values New = Old;
    New[Number] = Value;
    if (Variables[Number].Kind != Variable::Register || Old[Number] == Value)
      return New;
    for (auto [Other, Var] : enumerate(Variables)) {
      if (Other == Number || Var.Kind != Variable::Register)
        continue;
      auto Unused = find_if(Var.Domain, [&](int64_t Register) {
        return !isSpecial(Register) && !is_contained(Old, Register);
      });
      if (Old[Other] == Old[Number] && is_contained(Var.Domain, Value))
        New[Other] = Value;
      else if (Old[Other] == Value && Unused != Var.Domain.end())
        New[Other] = *Unused;
    }
    return New;
  }

  void findCells(size_t Number) {
    Variable &Var = Variables[Number];
    std::map<std::vector<Outcome>, size_t> CellOf;
    for (int64_t Value : Var.Domain) {
      std::vector<Outcome> Outcomes;
      for (const auto &[_, Kept] : Witnesses)
        for (const Values &Witness : Kept)
          Outcomes.push_back(ask(with(Witness, Number, Value)));
      auto [Entry, IsNew] = CellOf.try_emplace(Outcomes, Var.Cells.size());
      Var.Cells.resize(CellOf.size());
      Var.Cells[Entry->second].push_back(Value);
    }
    auto Weight = [&](const Values &Cell) {
      return std::pair(Var.Kind == Variable::Register ? Cell.size() : 0,
                       Cell.back());
    };
    sort(Var.Cells, [&](const Values &Left, const Values &Right) {
      return Weight(Left) > Weight(Right);
    });
  }

  std::string spellCell(const Variable &Var, const Values &Cell) const {
    if (Var.Kind == Variable::Repeat)
      return "repeated(0)";
    std::vector<std::string> Items;
    for (size_t First = 0, Last; First < Cell.size(); First = Last + 1) {
      Last = First;
      if (Var.Kind == Variable::Register) {
        Items.push_back(Cell[First] ? Cpu.registerName(Cell[First]) : "noreg");
        continue;
      }
      while (Last + 1 < Cell.size() && Cell[Last + 1] == Cell[Last] + 1)
        ++Last;
      Items.push_back(itostr(Cell[First]) +
                      (Last > First ? ".." + itostr(Cell[Last]) : ""));
    }
    return (Var.Kind == Variable::Count ? "extra("
                                        : "is(" + utostr(Var.Operand) + ": ") +
           join(Items, " ") + ")";
  }

  std::vector<Condition> conditions(const std::vector<Values> &Samples) const {
    std::vector<Condition> Conditions;
    auto Add = [&](const std::string &Text,
                   function_ref<bool(const Values &)> Test) {
      BitVector Holds;
      for (const Values &Sample : Samples)
        Holds.push_back(Test(Sample));
      Conditions.push_back({Text, Holds});
      Conditions.push_back({"!" + Text, Holds.flip()});
    };
    for (size_t Number : seq(Variables.size())) {
      const Variable &Var = Variables[Number];
      for (const Values &Cell : drop_begin(Var.Cells))
        Add(spellCell(Var, Cell), [&](const Values &Sample) {
          return is_contained(Cell, Sample[Number]);
        });
      for (size_t Other : seq(Number))
        if (Var.Kind == Variable::Register && Variables[Other].Kind == Var.Kind)
          Add("same(" + utostr(Variables[Other].Operand) + " " +
                  utostr(Var.Operand) + ")",
              [&](const Values &Sample) {
                return Sample[Other] == Sample[Number];
              });
    }
    return Conditions;
  }

  Core &Cpu;
  unsigned Opcode;
  const MCInstrDesc &Desc;
  std::vector<Variable> Variables;
  std::map<Outcome, std::vector<Values>> Witnesses;
  std::minstd_rand Random;
};

} // namespace

std::vector<std::string>
dagmir::timeRules(Core &Cpu, unsigned Opcode,
                  function_ref<std::string(unsigned)> CostOf) {
  return Study(Cpu, Opcode).rules(CostOf);
}
