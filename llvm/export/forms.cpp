// The forms of x86-64's instructions. A line has an opcode's name, its scheme,
// map, mandatory prefix, opcode byte, ModRM byte and the unit of its 8-bit
// displacements, then its flags, a colon, and the role of each operand.

#include "export/codec.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"

using namespace llvm;
using namespace dagmir;

namespace {

/// Where a fact lies in a descriptor's TSFlags. No installed header says.
struct Fact {
  unsigned Shift;
  unsigned Width = 1;
};

constexpr Fact Form{0, 7}, OperandSize{7, 2}, AddressSize{9, 2}, Prefix{11, 2},
    Map{13, 4}, Wide{17}, Immediate{18, 4}, Lock{25}, Repeat{26}, Scheme{29, 2},
    OpcodeByte{31, 8}, HasVvvv{39}, Length256{40}, HasMask{41}, Zeroing{42},
    Length512{43}, BitB{44}, DisplacementUnit{45, 3}, HasRounding{48},
    NoTrack{49}, ForcedPrefix{50, 2}, NoFlags{52}, IsConditional{53};

constexpr const char *Schemes[] = {"Legacy", "Vex", "Xop", "Evex"};
/// The numbers that prefixes hold. 3DNow! has none, and gets 15.
constexpr unsigned MapNumbers[] = {0, 1, 2, 3, 8, 9, 10, 15, 4, 5, 6, 7};
constexpr const char *Immediates[] = {"",         "Imm8",  "Rel8",  "Imm4",
                                      "Imm16",    "Rel16", "Imm32", "Rel32",
                                      "Signed32", "Imm64"};

/// The forms from First to Last, and their operands before any immediate. A
/// role with `?` is there if the opcode has such an operand.
struct Layout {
  unsigned First;
  unsigned Last;
  const char *Roles;
};

constexpr Layout Layouts[] = {
    {1, 1, ""},
    {2, 2, "InOpcode"},
    {3, 3, "Immediate Segment"},
    {4, 4, "Source Segment"},
    {5, 5, "Destination"},
    {6, 6, "Destination Source Segment"},
    {7, 7, "Immediate Imm8"},
    {9, 9, "Immediate Condition"},
    {10, 10, ""},
    {18, 18, "Rm Reg Condition"},
    {19, 19, "Memory Reg Condition"},
    {20, 20, "Reg Memory Vvvv Condition"},
    {21, 21, "Reg"},
    {22, 22, "Reg Memory"},
    {23, 23, "Memory Reg"},
    {24, 24, "Memory Mask? Vvvv? Reg"},
    {25, 25, "Reg Mask? Vvvv? Memory"},
    {26, 26, "Reg Memory Vvvv"},
    {27, 27, "Reg Vvvv InImmediate Memory"},
    {28, 28, "Reg Memory Condition"},
    {30, 30, "Memory Condition"},
    {31, 39, "Vvvv? Mask? Memory"},
    {40, 40, "Rm Mask? Vvvv? Reg"},
    {41, 41, "Reg Mask? Vvvv? Rm"},
    {42, 42, "Reg Rm Vvvv"},
    {43, 43, "Reg Vvvv InImmediate Rm"},
    {44, 44, "Reg Rm Condition"},
    {46, 46, "Rm Condition"},
    {47, 55, "Vvvv? Mask? Rm"},
    {56, 127, ""},
};

class Describer {
public:
  Describer(const Probe &Target, unsigned Opcode)
      : Target(Target), Opcode(Opcode),
        Descriptor(Target.instructions().get(Opcode)) {}

  bool isPseudo() const { return get(Form) == 0; }

  /// Nothing, unless the operands are what the form expects.
  std::optional<std::vector<StringRef>> roles() const {
    const Layout *Found = find_if(Layouts, [&](const Layout &Each) {
      return Each.First <= get(Form) && get(Form) <= Each.Last;
    });
    // AVX10.2 has withdrawn its rounding modes for vectors of 256 bits.
    if (Found == std::end(Layouts) ||
        (get(BitB) && get(Length256) && get(Form) >= 40))
      return std::nullopt;
    std::vector<StringRef> Wanted = leadingRoles(*Found);
    std::vector<StringRef> All;
    auto Next = Wanted.begin();
    unsigned Count = Descriptor.getNumOperands();
    for (unsigned Operand = 0; Operand < Count;) {
      StringRef Role = isRepeated(Operand)    ? "Tied"
                       : Next != Wanted.end() ? *Next++
                                              : trailingRole(Operand);
      if (Role.empty())
        return std::nullopt;
      All.push_back(Role);
      Operand += Role == "Memory" ? 5 : 1;
    }
    return Next == Wanted.end() ? std::optional(All) : std::nullopt;
  }

  MCInst sample(ArrayRef<StringRef> Roles) const {
    MCInst Sample;
    Sample.setOpcode(Opcode);
    for (StringRef Role : Roles)
      for (unsigned Part : seq(Role == "Memory" ? 5u : 1u))
        Sample.addOperand(sample(Role, Part, Sample.getNumOperands()));
    return Sample;
  }

  /// Many of the oldest instructions do not.
  bool existsIn64BitMode(const Codec &Tools, ArrayRef<StringRef> Roles) const {
    if (get(AddressSize) == 1)
      return false;
    MCInst Sample = sample(Roles);
    Bytes Code = Tools.encode(Sample);
    // The decoder takes a lock for an instruction of its own.
    if (get(Lock))
      Code.erase(find(Code, '\xf0'));
    std::optional<MCInst> Decoded = Tools.decode(Code);
    if (!Decoded)
      return get(Form) == 10;
    // `pushl` has the bytes of `pushq`, and `arpl` those of `movslq`.
    StringRef Own = Tools.mnemonic(Sample);
    StringRef Other = Tools.mnemonic(*Decoded);
    bool IsWidened = Own != Other && Own.drop_back() == Other.drop_back() &&
                     Other.ends_with('q');
    return get(Map) != 0 || (!IsWidened && Own != "arpl");
  }

  void print(ArrayRef<StringRef> Roles) const {
    unsigned Unit = get(DisplacementUnit);
    outs() << Target.instructions().getName(Opcode) << ' '
           << Schemes[get(Scheme)] << ' ' << MapNumbers[get(Map)] << ' '
           << get(Prefix) << ' ' << format_hex(get(OpcodeByte), 4) << ' '
           << format_hex(modRm(), 4) << ' ' << (Unit ? 1 << (Unit - 1) : 1);
    std::pair<bool, const char *> Flags[] = {
        {get(Wide), "WIDE"},
        {get(OperandSize) == 1, "OPERAND_16"},
        {get(AddressSize) == 2 || writesThroughEdi(), "ADDRESS_32"},
        {get(Lock), "LOCK"},
        {get(Repeat), "REPEAT"},
        {get(NoTrack), "NO_TRACK"},
        {get(Form) >= 18, "MOD_RM"},
        {get(Form) == 22 || get(Form) == 23, "SIB"},
        {get(ForcedPrefix) == 1, "REX2"},
        {get(Length256), "LENGTH_256"},
        // Between registers, EVEX.b implies the full length.
        {get(Length512) && !(get(BitB) && get(Form) >= 40), "LENGTH_512"},
        {get(Zeroing), "ZEROING"},
        {get(BitB), "EVEX_B"},
        {get(NoFlags), "NO_FLAGS"},
    };
    for (auto [IsSet, Name] : Flags)
      if (IsSet)
        outs() << ' ' << Name;
    outs() << " :";
    for (StringRef Role : Roles)
      outs() << ' ' << Role;
    outs() << '\n';
  }

private:
  unsigned get(Fact Wanted) const {
    return Descriptor.TSFlags >> Wanted.Shift & ((1u << Wanted.Width) - 1);
  }

  /// `maskmovdqu` has an address size, though no operand says so.
  bool writesThroughEdi() const {
    return get(Map) == 1 && get(Prefix) == 1 && get(OpcodeByte) == 0xf7 &&
           Target.registerName(Descriptor.implicit_uses().front()) == "edi";
  }

  /// The bits of ModRM that no operand supplies.
  unsigned modRm() const {
    unsigned Number = get(Form);
    if (Number >= 64)
      return 0xc0 | Number;
    if (Number >= 48)
      return 0xc0 | (Number & 7) << 3;
    if (Number >= 32 && Number < 40)
      return (Number & 7) << 3;
    return Number >= 40 || Number == 18 || Number == 21 ? 0xc0 : 0;
  }

  /// Whether it is a result that a later operand names again.
  bool isRepeated(unsigned Operand) const {
    return any_of(seq(Descriptor.getNumOperands()), [&](unsigned Other) {
      return Descriptor.getOperandConstraint(Other, MCOI::TIED_TO) ==
             int(Operand);
    });
  }

  StringRef immediate() const {
    bool IsGeneral = MapNumbers[get(Map)] == 0 || MapNumbers[get(Map)] == 4;
    if (IsGeneral && is_contained({0x6au, 0x6bu, 0x83u}, get(OpcodeByte)))
      return "Signed8";
    return Immediates[get(Immediate)];
  }

  std::vector<StringRef> leadingRoles(const Layout &Own) const {
    // APX's new destination comes first.
    bool IsFirst = MapNumbers[get(Map)] == 4 && get(BitB) && get(HasVvvv);
    std::vector<StringRef> All(IsFirst, "Vvvv");
    for (StringRef Role : split(Own.Roles, ' ')) {
      if (Role == "Immediate")
        All.push_back(immediate());
      else if (Role == "Vvvv?"   ? get(HasVvvv) && !IsFirst
               : Role == "Mask?" ? get(HasMask)
                                 : !Role.empty())
        All.push_back(Role.rtrim('?'));
    }
    return All;
  }

  StringRef trailingRole(unsigned Operand) const {
    unsigned Left = Descriptor.getNumOperands() - Operand;
    if (Target.slotClass({Opcode, Operand}))
      return immediate() == "Imm4" ? "InImmediate" : "";
    if (get(IsConditional) && Left <= 2)
      return Left == 2 ? "DefaultFlags" : "SourceCondition";
    return get(HasRounding) && Left == 1 ? "Rounding" : immediate();
  }

  MCOperand sample(StringRef Role, unsigned Part, unsigned Operand) const {
    const TargetRegisterClass *Class = Target.slotClass({Opcode, Operand});
    if (Role == "Segment" || Part == 4)
      return MCOperand::createReg(0);
    if (!Class)
      return MCOperand::createImm(1);
    return MCOperand::createReg(
        Class->getRegister(std::min(Operand % 3, Class->getNumRegs() - 1)));
  }

  const Probe &Target;
  unsigned Opcode;
  const MCInstrDesc &Descriptor;
};

} // namespace

void dagmir::printX86Forms(const Probe &Target) {
  Codec Tools(Target, "");
  for (unsigned Opcode : seq(Target.instructions().getNumOpcodes())) {
    Describer Own(Target, Opcode);
    if (Own.isPseudo())
      continue;
    StringRef Name = Target.instructions().getName(Opcode);
    std::optional<std::vector<StringRef>> Roles = Own.roles();
    if (!Roles)
      outs() << "# No form was found for " << Name << '\n';
    else if (!Own.existsIn64BitMode(Tools, *Roles))
      outs() << "# 64-bit mode has no " << Name << '\n';
    else
      Own.print(*Roles);
  }
}

static bool isFor64Bits(const Probe &Target, const Codec &Tools,
                        unsigned Opcode) {
  Describer Own(Target, Opcode);
  auto Roles = Own.isPseudo() ? std::nullopt : Own.roles();
  return isX86OpcodeFor64Bits(Target, Opcode) &&
         (!Roles || Own.existsIn64BitMode(Tools, *Roles));
}

void dagmir::printX86Modes(const Probe &Target) {
  Codec Tools(Target, "");
  outs() << "mode 64bit-mode\navailable";
  for (unsigned Opcode : seq(Target.instructions().getNumOpcodes()))
    if (!isFor64Bits(Target, Tools, Opcode))
      outs() << ' ' << Target.instructions().getName(Opcode);
  outs() << " if !64bit-mode\n";
}

void dagmir::printX86Samples(const Probe &Target) {
  Codec Tools(Target, "");
  for (unsigned Opcode : seq(Target.instructions().getNumOpcodes())) {
    Describer Own(Target, Opcode);
    auto Roles = Own.isPseudo() ? std::nullopt : Own.roles();
    if (!Roles || !isFor64Bits(Target, Tools, Opcode))
      continue;
    Bytes Code = Tools.encode(Own.sample(*Roles));
    const MCInstrDesc &Descriptor = Target.instructions().get(Opcode);
    bool HasVector = any_of(seq(Descriptor.getNumOperands()), [&](unsigned At) {
      const TargetRegisterClass *Class = Target.slotClass({Opcode, At});
      return Class &&
             Target.registerName(Class->getRegister(0)).substr(1) == "mm0";
    });
    outs() << Target.instructions().getName(Opcode) << ' '
           << (is_contained(*Roles, "Memory") ? "address " : "- ")
           << (HasVector ? "vector " : "- ")
           << toHex(StringRef(Code.data(), Code.size())) << '\n';
  }
}
