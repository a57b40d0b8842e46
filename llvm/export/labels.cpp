#include "export/labels.h"

namespace llvm::AMDGPU {
enum class OpName : uint8_t;
OpName getOperandIdxName(uint16_t Opcode, int16_t Operand);
int16_t getNamedOperandIdx(uint16_t Opcode, OpName Name);
} // namespace llvm::AMDGPU

namespace llvm::RISCV {
enum class OpName : uint8_t;
OpName getOperandIdxName(uint16_t Opcode, int16_t Operand);
int16_t getNamedOperandIdx(uint16_t Opcode, OpName Name);
} // namespace llvm::RISCV

using namespace llvm;
using namespace dagmir;

namespace {

struct NamedOperand {
  StringRef Name;
  StringRef Opcode;
  unsigned Operand;
};

constexpr NamedOperand AmdgpuNames[] = {
    {"vdst", "AV_MOV_B32_IMM_PSEUDO", 0},
    {"src0", "AV_MOV_B32_IMM_PSEUDO", 1},
    {"src1", "EXP", 2},
    {"src2", "EXP", 3},
    {"src3", "EXP", 4},
    {"sdst", "S_ABSDIFF_I32", 0},
    {"vdst_in", "DS_READ_I8_D16", 4},
    {"old", "V_ADD3_U32_e64_dpp", 1},
    {"src0_modifiers", "V_FMA_F32_e64", 1},
    {"src1_modifiers", "V_FMA_F32_e64", 3},
    {"src2_modifiers", "V_FMA_F32_e64", 5},
    {"clamp", "V_FMA_F32_e64", 7},
    {"omod", "V_FMA_F32_e64", 8},
    {"op_sel", "V_DOT2_F32_BF16", 8},
    {"op_sel_hi", "V_DOT2_F32_BF16", 9},
    {"neg_lo", "V_DOT2_F32_BF16", 10},
    {"neg_hi", "V_DOT2_F32_BF16", 11},
    {"scale_src0", "V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64", 6},
    {"scale_src1", "V_MFMA_SCALE_F32_16X16X128_F8F6F4_f4_f4_e64", 7},
    {"vdata", "BUFFER_ATOMIC_ADD_ADDR64", 0},
    {"vaddr", "BUFFER_ATOMIC_ADD_ADDR64", 1},
    {"srsrc", "BUFFER_ATOMIC_ADD_ADDR64", 2},
    {"soffset", "BUFFER_ATOMIC_ADD_ADDR64", 3},
    {"offset", "BUFFER_ATOMIC_ADD_ADDR64", 4},
    {"cpol", "BUFFER_ATOMIC_ADD_ADDR64", 5},
    {"saddr", "CLUSTER_LOAD_ASYNC_TO_LDS_B128_SADDR", 1},
    {"addr", "DS_ADD_F32", 0},
    {"data0", "DS_ADD_F32", 1},
    {"data1", "DS_BVH_STACK_PUSH8_POP1_RTN_B32", 4},
    {"sdata", "S_ATC_PROBE_BUFFER_IMM", 0},
    {"sbase", "S_ATC_PROBE_BUFFER_IMM", 1},
    {"simm16", "S_ADDK_I32", 2},
    {"imm", "S_FMAAK_F32", 3},
    {"vaddr0", "TENSOR_LOAD_TO_LDS", 0},
    {"rsrc", "IMAGE_ATOMIC_ADD_FLT_NORTN_V1_V1_gfx12", 2},
    {"dmask", "IMAGE_ATOMIC_ADD_FLT_NORTN_V1_V1_gfx12", 3},
    {"ssamp", "IMAGE_GATHER4H_V2_V1", 3},
    {"samp", "IMAGE_GATHER4H_V2_V1_gfx12", 3},
};

/// The operand types from MCOI::OPERAND_FIRST_TARGET on. Besides a register,
/// "imm" takes any constant, and "inline" and "acc" only inline constants.
constexpr StringRef AmdgpuOperandTags[] = {
    "imm-i32",       "imm-i64",         "imm-i16",       "imm-f32",
    "imm-f64",       "imm-bf16",        "imm-f16",       "imm-v2bf16",
    "imm-v2f16",     "imm-v2f16-splat", "imm-v2i16",     "imm-v2f16-noinline",
    "imm-v2i32",     "imm-v2f32",       "inline-i16",    "inline-i32",
    "inline-i64",    "inline-bf16",     "inline-f16",    "inline-f32",
    "inline-f64",    "inline-v2i16",    "inline-v2bf16", "inline-v2f16",
    "split-barrier", "literal-32",      "literal-16",    "literal-64",
    "acc-i32",       "acc-f32",         "acc-f64",       "inline-av64"};

/// Operands of known type, which show that the list above is still in step.
constexpr NamedOperand AmdgpuTagChecks[] = {
    {"imm-i32", "S_ABSDIFF_I32", 1},
    {"imm-v2f32", "V_PK_ADD_F32", 2},
    {"inline-av64", "AV_MOV_B64_IMM_PSEUDO", 1},
};

/// The kinds of number in RISC-V's pseudos, each with an operand of that type.
constexpr NamedOperand RiscvTags[] = {
    {"simm5", "VADD_VI", 2},
    {"uimm5", "VSLL_VI", 2},
    {"uimm6", "VROR_VI", 2},
    {"simm12", "ADDI", 2},
    {"shift", "SLLI", 2},
    {"vtype10", "VSETIVLI", 2},
    {"vtype11", "VSETVLI", 2},
    {"rounding", "FADD_D", 3},
    {"vector-rounding", "PseudoVAADD_VV_M1", 4},
    {"length", "PseudoVADD_VI_M1", 4},
    {"width", "PseudoVADD_VI_M1", 5},
    {"policy", "PseudoVADD_VI_M1", 6},
    {"mask-width", "PseudoVMAND_MM_B1", 4},
    {"condition", "Select_GPR_Using_CC_GPR", 3},
};

struct OpcodeTag {
  StringRef Name;
  /// Any of these bits in TSFlags gives the tag.
  uint64_t Bits;
  StringRef Example;
};

constexpr OpcodeTag AmdgpuOpcodeTags[] = {
    {"salu", 1ull << 0, "S_ABSDIFF_I32"},
    {"valu", 1ull << 1, "V_ADD_F32_e64"},
    {"vop3", 1ull << 10, "V_ADD_F32_e64"},
    {"vop3p", 1ull << 12, "V_PK_ADD_F16"},
    {"image", 7ull << 20, "IMAGE_SAMPLE_V1_V1_gfx12"},
    {"mai", 1ull << 54, "V_ACCVGPR_READ_B32_e64"},
};

} // namespace

Labels::Labels(const Probe &Target) : Target(Target) {
  if (Target.triple().isRISCV()) {
    Names[nameNumber({opcode("FADD_D"), 3})] = "rm";
    VectorRoundingType = operandType({opcode("PseudoVFADD_VV_M1_E32"), 4});
    for (const NamedOperand &Known : RiscvTags) {
      unsigned Type = operandType({opcode(Known.Opcode), Known.Operand});
      if (Type < MCOI::OPERAND_FIRST_TARGET ||
          !PseudoTags.emplace(Type, Known.Name).second)
        fail("LLVM has no operand type of its own for " + Known.Name);
    }
  }
  if (Target.triple().isAMDGCN()) {
    for (const NamedOperand &Known : AmdgpuNames)
      Names[nameNumber({opcode(Known.Opcode), Known.Operand})] = Known.Name;
    for (const NamedOperand &Known : AmdgpuTagChecks)
      if (operandTag({opcode(Known.Opcode), Known.Operand}) != Known.Name)
        fail("LLVM has renumbered the operand type " + Known.Name);
    for (const OpcodeTag &Tag : AmdgpuOpcodeTags)
      if (!is_contained(opcodeTags(opcode(Tag.Example)), Tag.Name))
        fail("LLVM has moved the instruction flag " + Tag.Name);
  }
}

StringRef Labels::operandName(SlotPlace Slot) const {
  // Fixed-point vector instructions have this type too, but no hook: their
  // mode is not a floating-point one.
  if (Target.triple().isRISCV() && operandType(Slot) == VectorRoundingType)
    return Target.instructions().get(Slot.Opcode).hasPostISelHook() ? "rm" : "";
  for (auto [Number, Name] : Names)
    if (operandWithName(Slot.Opcode, Number) == int(Slot.Operand))
      return Name;
  return "";
}

StringRef Labels::operandTag(SlotPlace Slot) const {
  if (auto Tag = PseudoTags.find(operandType(Slot)); Tag != PseudoTags.end())
    return Target.instructions().get(Slot.Opcode).isPseudo() ? Tag->second : "";
  unsigned Number = operandType(Slot) - MCOI::OPERAND_FIRST_TARGET;
  if (!Target.triple().isAMDGCN() || Number >= std::size(AmdgpuOperandTags))
    return "";
  return AmdgpuOperandTags[Number];
}

std::vector<StringRef> Labels::opcodeTags(unsigned Opcode) const {
  std::vector<StringRef> Tags;
  if (Target.triple().isAMDGCN())
    for (const OpcodeTag &Tag : AmdgpuOpcodeTags)
      if (Target.instructions().get(Opcode).TSFlags & Tag.Bits)
        Tags.push_back(Tag.Name);
  StringRef Name = Target.instructions().getName(Opcode);
  if (Target.triple().isX86() && Name.ends_with("_PREFIX"))
    Tags.push_back("prefix");
  // These are calls unless they discard the return address.
  if (Target.triple().isRISCV() && (Name == "JAL" || Name == "JALR"))
    Tags.push_back("links");
  return Tags;
}

unsigned Labels::opcode(StringRef Name) const {
  for (unsigned Opcode : seq(Target.instructions().getNumOpcodes()))
    if (Target.instructions().getName(Opcode) == Name)
      return Opcode;
  fail("LLVM has no opcode " + Name);
}

unsigned Labels::operandType(SlotPlace Slot) const {
  const MCInstrDesc &Descriptor = Target.instructions().get(Slot.Opcode);
  return Descriptor.operands()[Slot.Operand].OperandType;
}

int Labels::operandWithName(unsigned Opcode, unsigned Number) const {
  if (Target.triple().isRISCV())
    return RISCV::getNamedOperandIdx(Opcode, RISCV::OpName(Number));
  return AMDGPU::getNamedOperandIdx(Opcode, AMDGPU::OpName(Number));
}

unsigned Labels::nameNumber(SlotPlace Slot) const {
  if (Target.triple().isRISCV())
    return unsigned(RISCV::getOperandIdxName(Slot.Opcode, Slot.Operand));
  return unsigned(AMDGPU::getOperandIdxName(Slot.Opcode, Slot.Operand));
}
