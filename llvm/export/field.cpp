#include "export/field.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <set>

using namespace llvm;
using namespace dagmir;

namespace {

/// For each bit of the word, what setting it adds to the value.
using Weights = std::map<unsigned, int64_t>;

constexpr int WidestList = 6;

std::optional<Weights> weigh(const Observations &Seen) {
  Weights All;
  for (unsigned Bit : seq(64u)) {
    uint64_t One = 1ull << Bit;
    if (!(Seen.Mask & One))
      continue;
    auto Low = find_if(Seen.Values, [&](const auto &Entry) {
      return !(Entry.first & One) && Seen.Values.count(Entry.first | One);
    });
    if (Low == Seen.Values.end())
      return std::nullopt;
    All[Bit] = Seen.Values.at(Low->first | One) - Low->second;
  }
  return All;
}

int64_t sum(const Weights &All, uint64_t Pattern) {
  int64_t Total = 0;
  for (auto [Bit, Weight] : All)
    Total += Pattern >> Bit & 1 ? Weight : 0;
  return Total;
}

std::string ranges(const std::set<int64_t> &Values) {
  std::vector<std::string> Runs;
  for (int64_t First : Values) {
    if (Values.count(First - 1))
      continue;
    int64_t Last = First;
    while (Values.count(Last + 1))
      ++Last;
    Runs.push_back(itostr(First) + (Last == First ? "" : ".." + itostr(Last)));
  }
  return join(Runs, " ");
}

std::optional<Field> linear(const Observations &Seen) {
  std::optional<Weights> All = weigh(Seen);
  if (!All)
    return std::nullopt;
  auto [Pattern, Value] = *Seen.Values.begin();
  int64_t Origin = Value - sum(*All, Pattern);
  for (auto [Pattern, Value] : Seen.Values)
    if (Origin + sum(*All, Pattern) != Value)
      return std::nullopt;

  Field Found;
  uint64_t Rising = 0;
  uint64_t Falling = 0;
  for (auto [Bit, Weight] : *All) {
    uint64_t Size = std::abs(Weight);
    if (!isPowerOf2_64(Size) || (Rising | Falling) & Size)
      return std::nullopt;
    (Weight < 0 ? Falling : Rising) |= Size;
    Found.Sources[Bit] = Log2_64(Size);
  }
  bool CountsDown = Falling && !Rising;
  bool IsSigned = Falling && Rising;
  if (IsSigned &&
      (Seen.IsRegister || !isPowerOf2_64(Falling) || Falling < Rising))
    return std::nullopt;

  Found.Kind = Seen.IsRegister ? "reg" : IsSigned ? "signed" : "unsigned";
  if (CountsDown || Origin)
    Found.Kind +=
        (CountsDown ? " down-from(" : " from(") + itostr(Origin) + ")";
  std::set<int64_t> Holes;
  for (uint64_t Pattern : Seen.Undefined)
    Holes.insert(Origin + sum(*All, Pattern));
  if (!Holes.empty())
    Found.Kind += " except(" + ranges(Holes) + ")";
  return Found;
}

std::optional<Field> listed(const Observations &Seen) {
  if (popcount(Seen.Mask) > WidestList)
    return std::nullopt;
  std::vector<std::string> Values;
  for (uint64_t Pattern : patterns(Seen.Mask)) {
    auto Known = Seen.Values.find(Pattern);
    Values.push_back(Known == Seen.Values.end() ? "_" : itostr(Known->second));
  }
  Field Found;
  Found.Kind = (Seen.IsRegister ? "reg" : "unsigned") +
               (" one-of(" + join(Values, " ") + ")");
  unsigned Next = 0;
  for (unsigned Bit : seq(64u))
    if (Seen.Mask >> Bit & 1)
      Found.Sources[Bit] = Next++;
  return Found;
}

} // namespace

std::optional<Field> dagmir::explain(const Observations &Seen) {
  if (Seen.Values.empty())
    return std::nullopt;
  std::optional<Field> Found = linear(Seen);
  return Found ? Found : listed(Seen);
}

std::vector<uint64_t> dagmir::patterns(uint64_t Mask) {
  std::vector<uint64_t> All = {0};
  while (uint64_t Next = (All.back() - Mask) & Mask)
    All.push_back(Next);
  return All;
}
