// An operand's bits in an instruction of fixed width.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace dagmir {

/// What has been seen of an operand. A pattern is the word's bits under Mask.
struct Observations {
  bool IsRegister = false;
  uint64_t Mask = 0;
  /// For each pattern, the operand's value or its register's number.
  std::map<uint64_t, int64_t> Values;
  /// The patterns that make no instruction at all.
  std::vector<uint64_t> Undefined;
};

struct Field {
  /// As an `encode` line has it: "signed", "reg from(8)".
  std::string Kind;
  /// For each of its bits in the word, which bit of the value that is.
  std::map<unsigned, unsigned> Sources;
};

/// The field that explains them all, if the format can express one.
std::optional<Field> explain(const Observations &Seen);

/// Every pattern under a mask, in rising order.
std::vector<uint64_t> patterns(uint64_t Mask);

} // namespace dagmir
