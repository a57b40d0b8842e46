// Finds short conditional rules that reproduce what LLVM was seen to answer.
//
// LLVM decides which class a type or an operand gets in C++, so there is no
// table to read: the only way to learn it is to ask many subtargets.

#pragma once

#include "llvm/ADT/BitVector.h"

#include <optional>
#include <string>
#include <vector>

namespace dagmir {

/// Something that is true of some observations, such as "!avx".
struct Condition {
  std::string Text;
  llvm::BitVector Holds;
};

struct Rule {
  std::string Answer;
  /// Indices of the conditions that must all hold.
  std::vector<unsigned> Conditions;
};

/// Rules of which the last that applies gives each observation's answer. The
/// first has no condition. Nothing, if the conditions do not explain them.
std::optional<std::vector<Rule>>
findRules(const std::vector<Condition> &Conditions,
          const std::vector<std::string> &Answers);

} // namespace dagmir
