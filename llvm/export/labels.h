// The operand names and tags that the targets' hooks need.
//
// They come from enumerations that LLVM does not install. So each is learned
// from an instruction that is known to have it.

#pragma once

#include "export/probe.h"

#include <map>

namespace dagmir {

class Labels {
public:
  explicit Labels(const Probe &Target);

  /// Empty if the operand has none.
  llvm::StringRef operandName(SlotPlace Slot) const;
  /// Empty if the operand has none.
  llvm::StringRef operandTag(SlotPlace Slot) const;
  std::vector<llvm::StringRef> opcodeTags(unsigned Opcode) const;

private:
  unsigned opcode(llvm::StringRef Name) const;
  unsigned operandType(SlotPlace Slot) const;
  /// Negative if there is none.
  int operandWithName(unsigned Opcode, unsigned Number) const;
  /// Only for an operand that has a name: LLVM does not check.
  unsigned nameNumber(SlotPlace Slot) const;

  const Probe &Target;
  std::map<unsigned, llvm::StringRef> Names;
  /// By operand type.
  std::map<unsigned, llvm::StringRef> PseudoTags;
  unsigned VectorRoundingType = 0;
};

} // namespace dagmir
