// This is greedy decision-list learning: take the simplest condition under
// which all unexplained observations agree, set those aside, and repeat.

#include "export/rules.h"

#include "llvm/ADT/STLExtras.h"

#include <map>

using namespace llvm;
using namespace dagmir;

namespace {

constexpr unsigned MostConditions = 3;

class Learner {
public:
  Learner(const std::vector<Condition> &Conditions,
          const std::vector<std::string> &Answers)
      : Conditions(Conditions), Answers(Answers) {
    for (auto [Number, Answer] : enumerate(Answers))
      Giving.try_emplace(Answer, Answers.size()).first->second.set(Number);
  }

  std::optional<std::vector<Rule>> learn() {
    std::vector<Rule> Rules;
    for (BitVector Open(Answers.size(), true); Open.any();) {
      BestCount = 0;
      for (unsigned Length = 0; !BestCount; ++Length) {
        if (Length > MostConditions)
          return std::nullopt;
        search(Open, Length);
      }
      Open.reset(applying(Best));
      Rules.insert(Rules.begin(), Best);
    }
    dropNeedless(Rules);
    return Rules;
  }

private:
  /// Tries every way to add \p Length more conditions to those chosen.
  void search(const BitVector &Covered, unsigned Length) {
    unsigned Count = Covered.count();
    if (Count <= BestCount)
      return;
    if (Length == 0) {
      const std::string &Answer = Answers[Covered.find_first()];
      if (isWithin(Covered, Giving[Answer])) {
        Best = {Answer, Chosen};
        BestCount = Count;
      }
      return;
    }
    unsigned First = Chosen.empty() ? 0 : Chosen.back() + 1;
    for (unsigned Next = First; Next < Conditions.size(); ++Next) {
      BitVector Narrower = Covered;
      Narrower &= Conditions[Next].Holds;
      Chosen.push_back(Next);
      search(Narrower, Length - 1);
      Chosen.pop_back();
    }
  }

  /// A rule that was found early is often covered by those found later.
  void dropNeedless(std::vector<Rule> &Rules) {
    for (size_t Number = Rules.size() - 1; Number > 0; --Number) {
      std::vector<Rule> Fewer = Rules;
      Fewer.erase(Fewer.begin() + Number);
      if (explainsAll(Fewer))
        Rules = std::move(Fewer);
    }
  }

  bool explainsAll(const std::vector<Rule> &Rules) {
    BitVector Open(Answers.size(), true);
    for (const Rule &Rule : reverse(Rules)) {
      BitVector Decided = applying(Rule);
      Decided &= Open;
      if (!isWithin(Decided, Giving[Rule.Answer]))
        return false;
      Open.reset(Decided);
    }
    return true;
  }

  BitVector applying(const Rule &Rule) const {
    BitVector Set(Answers.size(), true);
    for (unsigned Number : Rule.Conditions)
      Set &= Conditions[Number].Holds;
    return Set;
  }

  static bool isWithin(const BitVector &Inner, const BitVector &Outer) {
    return !Inner.test(Outer);
  }

  const std::vector<Condition> &Conditions;
  const std::vector<std::string> &Answers;
  /// For each answer, the observations that gave it.
  std::map<std::string, BitVector> Giving;
  std::vector<unsigned> Chosen;
  Rule Best;
  unsigned BestCount = 0;
};

} // namespace

std::optional<std::vector<Rule>>
dagmir::findRules(const std::vector<Condition> &Conditions,
                  const std::vector<std::string> &Answers) {
  return Learner(Conditions, Answers).learn();
}
