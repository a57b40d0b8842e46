// Finds the fixed bits and the operand fields of instructions of fixed width.
//
// The encoder shows where each register goes. It would silently cut down a
// number that is too large, so the decoder says what a number's bits mean.

#include "export/codec.h"
#include "export/field.h"

#include "llvm/ADT/StringExtras.h"

#include <random>

using namespace llvm;
using namespace dagmir;

namespace {

using Codecs = std::vector<std::unique_ptr<Codec>>;

/// Wider fields are sampled.
constexpr int WidestEnumerated = 13;
constexpr unsigned SampleCount = 64;
constexpr int64_t SmallValueCount = 64;
/// Some operands must not be zero, or must be a multiple of something.
constexpr int64_t SeedNumbers[] = {1, 0, 2, 4, 8, 16};

class Experiment {
public:
  Experiment(const Probe &Target, unsigned Opcode)
      : Target(Target), Opcode(Opcode),
        Descriptor(Target.instructions().get(Opcode)),
        Seen(Descriptor.getNumOperands()), Tried(Seen.size()) {
    for (unsigned Operand : seq<unsigned>(Seen.size()))
      if (!Target.slotClass({Opcode, Operand}))
        Numbers.push_back(Operand);
  }

  /// What follows the opcode's name on its line.
  std::optional<std::string> run(const Codecs &All) {
    if (!findSeed(All, false) && !findSeed(All, true))
      return std::nullopt;
    for (unsigned Operand : seq<unsigned>(Seen.size()))
      if (!is_contained(Numbers, Operand) && tiedTo(Operand) < 0)
        varyRegister(Operand);
    if (!Numbers.empty())
      findNumberBits();
    // RISC-V has none, and its encoder stops at some numbers that do not fit.
    if (Target.triple().isAArch64())
      for (unsigned Operand : Numbers)
        findDistantValues(Operand);
    for (unsigned Operand : Numbers)
      varyNumber(Operand);
    return areIndependent() ? describe() : std::nullopt;
  }

private:
  int tiedTo(unsigned Operand) const {
    return Descriptor.getOperandConstraint(Operand, MCOI::TIED_TO);
  }

  void set(MCInst &Instruction, unsigned Operand, MCOperand Value) const {
    for (unsigned Other : seq<unsigned>(Seen.size()))
      if (Other == Operand || tiedTo(Other) == int(Operand))
        Instruction.getOperand(Other) = Value;
  }

  uint64_t encode(const MCInst &Instruction) const {
    uint64_t Word = 0;
    for (char Byte : reverse(Tools->encode(Instruction)))
      Word = Word << 8 | uint8_t(Byte);
    return Word;
  }

  std::optional<MCInst> decode(uint64_t Word) const {
    Bytes Code;
    for (unsigned Byte : seq(Size))
      Code.push_back(char(Word >> 8 * Byte));
    return Tools->decode(Code);
  }

  /// The seed with the numbers that are in \p Word, if that gives the word.
  std::optional<MCInst> withNumbersOf(uint64_t Word) const {
    std::optional<MCInst> Decoded = decode(Word);
    // One value of a number may have an opcode of its own, as lane 0 does.
    if (!Decoded || (Decoded->getOpcode() != Twin &&
                     Tools->mnemonic(*Decoded) != Tools->mnemonic(Seed)))
      return std::nullopt;
    auto Found = to_vector(make_filter_range(
        *Decoded, [](const MCOperand &Operand) { return Operand.isImm(); }));
    if (!Numbers.empty() && Found.size() != Numbers.size())
      return std::nullopt;
    MCInst Instruction = Seed;
    for (auto [Operand, Value] : zip(Numbers, Found))
      Instruction.getOperand(Operand) = Value;
    return encode(Instruction) == Word ? std::optional(Instruction)
                                       : std::nullopt;
  }

  void makeSeed(unsigned Attempt) {
    Seed = MCInst();
    Seed.setOpcode(Opcode);
    for (unsigned Operand : seq<unsigned>(Seen.size())) {
      const TargetRegisterClass *Class = Target.slotClass({Opcode, Operand});
      if (tiedTo(Operand) >= 0)
        Seed.addOperand(MCOperand(Seed.getOperand(tiedTo(Operand))));
      else if (Class)
        Seed.addOperand(MCOperand::createReg(
            Class->getRegister((Operand + Attempt) % Class->getNumRegs())));
      else
        Seed.addOperand(MCOperand::createImm(SeedNumbers[Attempt]));
    }
  }

  /// An opcode that only code generation uses decodes as a twin.
  bool findSeed(const Codecs &All, bool AcceptsTwin) {
    for (const auto &Candidate : All)
      for (unsigned Attempt : seq<unsigned>(std::size(SeedNumbers))) {
        Tools = Candidate.get();
        makeSeed(Attempt);
        Size = Descriptor.getSize();
        SeedWord = encode(Seed);
        std::optional<MCInst> Decoded = decode(SeedWord);
        if (!Decoded || (Decoded->getOpcode() != Opcode && !AcceptsTwin) ||
            Tools->mnemonic(*Decoded) != Tools->mnemonic(Seed))
          continue;
        Twin = Decoded->getOpcode();
        if (std::optional<MCInst> Exact = withNumbersOf(SeedWord)) {
          Seed = *Exact;
          return true;
        }
      }
    return false;
  }

  void varyRegister(unsigned Operand) {
    const TargetRegisterClass *Class = Target.slotClass({Opcode, Operand});
    std::vector<MCPhysReg> Members(Class->begin(), Class->end());
    // RISC-V's vector instructions have no register there if they are unmasked.
    if (Target.className(Class) == "vmv0" &&
        Descriptor.operands()[Operand].OperandType != MCOI::OPERAND_REGISTER)
      Members.push_back(0);
    std::map<uint64_t, MCPhysReg> Words;
    for (MCPhysReg Member : Members) {
      MCInst Instruction = Seed;
      set(Instruction, Operand, MCOperand::createReg(Member));
      uint64_t Word = encode(Instruction);
      Words.emplace(Word, Member);
      Seen[Operand].Mask |= Word ^ SeedWord;
    }
    Seen[Operand].IsRegister = true;
    for (auto [Word, Member] : Words) {
      uint64_t Pattern = Word & Seen[Operand].Mask;
      Seen[Operand].Values[Pattern] =
          Member ? Target.registers().getEncodingValue(Member) : -1;
      Tried[Operand].emplace_back(Pattern, MCOperand::createReg(Member));
    }
    Claimed |= Seen[Operand].Mask;
  }

  /// Flipping one bit of the seed may hit a reserved value, so it is also
  /// flipped in the other words that have been found.
  void findNumberBits() {
    std::vector<std::pair<uint64_t, MCInst>> Known = {{SeedWord, Seed}};
    for (size_t Next = 0; Next < Known.size(); ++Next)
      for (unsigned Bit : seq(8 * Size)) {
        uint64_t One = 1ull << Bit;
        uint64_t Word = Known[Next].first ^ One;
        if (Claimed & One)
          continue;
        std::optional<MCInst> Flipped = withNumbersOf(Word);
        if (!Flipped)
          continue;
        for (unsigned Operand : Numbers)
          if (Flipped->getOperand(Operand).getImm() !=
              Known[Next].second.getOperand(Operand).getImm())
            Seen[Operand].Mask |= One;
        Claimed |= One;
        Known.emplace_back(Word, *Flipped);
      }
  }

  /// AArch64's decoder takes any unknown system instruction for an `MSR`.
  bool isReserved(uint64_t Word) const {
    std::optional<MCInst> Decoded = decode(Word);
    return !Decoded ||
           Target.instructions().getName(Decoded->getOpcode()) == "MSR";
  }

  /// A few values lie several flips from any other, as system fields do.
  void findDistantValues(unsigned Operand) {
    for (int64_t Value : seq(SmallValueCount)) {
      MCInst Instruction = Seed;
      Instruction.getOperand(Operand).setImm(Value);
      uint64_t Word = encode(Instruction);
      uint64_t New = (Word ^ SeedWord) & ~Claimed;
      std::optional<MCInst> Decoded = New ? withNumbersOf(Word) : std::nullopt;
      if (Decoded && Decoded->getOperand(Operand).getImm() == Value) {
        Seen[Operand].Mask |= New;
        Claimed |= New;
        IsSparse = true;
      }
    }
  }

  void varyNumber(unsigned Operand) {
    Observations &Own = Seen[Operand];
    bool IsWhole = popcount(Own.Mask) <= WidestEnumerated;
    std::vector<uint64_t> Patterns;
    if (IsWhole)
      Patterns = patterns(Own.Mask);
    for (unsigned Sample = 0; !IsWhole && Sample < SampleCount; ++Sample) {
      uint64_t Pattern = Random() & Own.Mask;
      for (unsigned Bit : seq(8 * Size + 1))
        Patterns.push_back((Pattern ^ (1ull << Bit >> 1)) & Own.Mask);
    }
    for (uint64_t Pattern : Patterns) {
      uint64_t Word = (SeedWord & ~Own.Mask) | Pattern;
      if (std::optional<MCInst> Instruction = withNumbersOf(Word)) {
        Own.Values[Pattern] = Instruction->getOperand(Operand).getImm();
        Tried[Operand].emplace_back(Pattern, Instruction->getOperand(Operand));
      } else if (IsWhole && (IsSparse || isReserved(Word))) {
        Own.Undefined.push_back(Pattern);
      }
    }
  }

  /// Whether any mix of the values that were tried gives just their patterns.
  bool areIndependent() {
    for (unsigned Sample = 0; Sample < SampleCount; ++Sample) {
      MCInst Instruction = Seed;
      uint64_t Word = SeedWord & ~Claimed;
      uint64_t Filled = 0;
      for (auto [Operand, Choices] : enumerate(Tried)) {
        if (Choices.empty())
          continue;
        auto [Pattern, Value] = Choices[Random() % Choices.size()];
        if (Filled & Seen[Operand].Mask)
          return false;
        set(Instruction, Operand, Value);
        Word |= Pattern;
        Filled |= Seen[Operand].Mask;
      }
      if (encode(Instruction) != Word)
        return false;
    }
    return true;
  }

  std::optional<std::string> describe() const {
    std::vector<std::string> Operands;
    // For each bit of the word that is not fixed, its operand and bit there.
    std::map<int, std::pair<char, unsigned>> Sources;
    for (unsigned Operand : seq<unsigned>(Seen.size())) {
      char Name = char('a' + Operand);
      std::optional<Field> Found = explain(Seen[Operand]);
      if (!Found && tiedTo(Operand) < 0)
        return std::nullopt;
      Operands.push_back(Found ? Name + (": " + Found->Kind) : "_");
      for (auto [Bit, Source] : Found.value_or(Field()).Sources)
        Sources[int(Bit)] = {Name, Source};
    }

    std::string Text = "(" + join(Operands, ", ") + ") =";
    for (int Bit = int(8 * Size) - 1; Bit >= 0; --Bit) {
      if (!Sources.count(Bit)) {
        Text += isDigit(Text.back()) ? "" : " ";
        Text += SeedWord >> Bit & 1 ? '1' : '0';
        continue;
      }
      auto [Name, High] = Sources[Bit];
      unsigned Low = High;
      for (; Sources.count(Bit - 1) &&
             Sources[Bit - 1] == std::pair(Name, Low - 1);
           --Bit)
        --Low;
      Text += std::string{' ', Name, '['} + utostr(High) +
              (Low == High ? "" : ":" + utostr(Low)) + "]";
    }
    return Text;
  }

  const Probe &Target;
  unsigned Opcode;
  const MCInstrDesc &Descriptor;
  std::vector<Observations> Seen;
  /// For each operand, patterns with the values that gave them.
  std::vector<std::vector<std::pair<uint64_t, MCOperand>>> Tried;
  /// The operands that are no registers.
  std::vector<unsigned> Numbers;
  const Codec *Tools = nullptr;
  MCInst Seed;
  uint64_t SeedWord = 0;
  uint64_t Claimed = 0;
  unsigned Size = 0;
  unsigned Twin = 0;
  /// Whether most patterns of a number make other instructions.
  bool IsSparse = false;
  std::mt19937_64 Random;
};

/// RISC-V's extensions reuse each other's encodings, so each gets a decoder.
Codecs makeCodecs(const Probe &Target) {
  Codecs All;
  bool IsRiscv = Target.triple().isRISCV();
  All.push_back(
      std::make_unique<Codec>(Target, IsRiscv ? "+m,+a,+c,+v" : "+all"));
  if (!IsRiscv)
    return All;
  for (std::string Width : {"", "+32bit,"})
    for (const auto &Feature : Target.subtarget().getAllProcessorFeatures())
      if (!is_contained({"32bit", "64bit", "e"}, StringRef(Feature.Key)))
        for (const char *Base : {"+", "+c,+v,+zfh,+q,+zacas,+"})
          All.push_back(
              std::make_unique<Codec>(Target, Width + Base + Feature.Key));
  return All;
}

} // namespace

void dagmir::printFields(const Probe &Target) {
  Codecs All = makeCodecs(Target);
  const TargetInstrInfo &Opcodes = Target.instructions();
  for (unsigned Opcode : seq<unsigned>(TargetOpcode::GENERIC_OP_END + 1,
                                       Opcodes.getNumOpcodes())) {
    if (Opcodes.get(Opcode).isPseudo() || !Opcodes.get(Opcode).getSize())
      continue;
    if (std::optional<std::string> Text = Experiment(Target, Opcode).run(All))
      outs() << "encode " << Opcodes.getName(Opcode) << ' ' << *Text << '\n';
    else
      outs() << "# No fields were found for " << Opcodes.getName(Opcode)
             << '\n';
  }
}
