#include "export/probe.h"

#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace dagmir;

static constexpr Architecture Architectures[] = {
    {"x86_64", "x86_64-unknown-linux-gnu",
     "x87 mmx sse sse2 avx avx512f avx512vl avx512bw avx512fp16 avx512bf16 "
     "avxneconvert amx-tile egpr soft-float",
     1500},
    {"aarch64", "aarch64-unknown-linux-gnu",
     "fp-armv8 neon sve sme sve2p1 sme2 ls64", 500},
    {"riscv64", "riscv64-unknown-linux-gnu",
     "f d zfhmin zfbfmin zfinx zdinx zhinxmin zve32x zve32f zve64x zve64f "
     "zve64d zvfhmin zvfbfmin experimental-zvfbfa xandesbfhcvt xandesvbfhcvt "
     "xandesvpackfph zvl32b zvl64b zvl128b zvl256b zvl512b zvl1024b zvl2048b "
     "zvl4096b zvl8192b",
     6000},
    {"arm", "arm-unknown-linux-gnueabihf",
     "thumb-mode thumb2 fpregs fullfp16 bf16 neon mve soft-float", 1500},
    {"amdgcn", "amdgcn-amd-amdhsa",
     "wavefrontsize32 wavefrontsize64 gfx10 gfx11 gfx12 "
     "16-bit-insts true16 real-true16 mai-insts gfx90a-insts "
     "vgpr-align2",
     900},
};

const Architecture *dagmir::findArchitecture(StringRef Name) {
  for (const Architecture &Arch : Architectures)
    if (Arch.Name == Name)
      return &Arch;
  return nullptr;
}

int dagmir::printTargetUsage(StringRef Subcommand, StringRef More) {
  errs() << "usage: dagmir-llvm " << Subcommand << " TARGET" << More
         << "\ntargets:";
  for (const Architecture &Arch : Architectures)
    errs() << ' ' << Arch.Name;
  errs() << '\n';
  return 2;
}

unsigned dagmir::featureNumber(const MCSubtargetInfo &Any, StringRef Name) {
  for (const SubtargetFeatureKV &Feature : Any.getAllProcessorFeatures())
    if (Name == Feature.Key)
      return Feature.Value;
  fail("LLVM has no feature " + Name);
}

/// SVE holds fixed-length vectors when it is known to be wide enough, and SME
/// without SVE has scalable vectors only in streaming mode.
static void widenAArch64Vectors(Function &Host, const MCSubtargetInfo &Info) {
  Host.addFnAttr(Attribute::getWithVScaleRangeArgs(Host.getContext(), 16, 16));
  if (Info.checkFeatures("+sme"))
    Host.addFnAttr("aarch64_pstate_sm_enabled");
}

Probe::Probe(const Architecture &Arch, Configuration Config)
    : Context(std::make_unique<LLVMContext>()),
      Module(std::make_unique<llvm::Module>("probe", *Context)) {
  Triple Triple(Arch.Triple);
  std::string Error;
  const Target *Target = TargetRegistry::lookupTarget(Triple, Error);
  if (!Target)
    fail(Error);
  if (Config.Cpu.empty())
    Config.Cpu = defaultCpu(Triple);
  Machine.reset(Target->createTargetMachine(Triple, Config.Cpu, Config.Features,
                                            TargetOptions(), std::nullopt));

  auto *Signature = FunctionType::get(Type::getVoidTy(*Context), false);
  Function *Host =
      Function::Create(Signature, Function::ExternalLinkage, "host", *Module);
  if (Triple.isAArch64())
    widenAArch64Vectors(*Host, *Machine->getMCSubtargetInfo());
  Subtarget = Machine->getSubtargetImpl(*Host);
}

Probe::~Probe() = default;

TypeClasses Probe::typeClasses(MVT Type) const {
  const TargetLowering &Lowering = *Subtarget->getTargetLowering();
  bool IsLegal = Lowering.isTypeLegal(Type);
  // Asking about any other illegal type is an error in LLVM.
  bool IsArmTuple =
      triple().isARM() && (Type == MVT::v4i64 || Type == MVT::v8i64) &&
      (Subtarget->checkFeatures("+neon") || Subtarget->checkFeatures("+mve"));
  if (!IsLegal && !IsArmTuple)
    return {};
  return {Lowering.getRegClassFor(Type, false),
          Lowering.getRegClassFor(Type, true), IsLegal};
}

const TargetRegisterClass *Probe::slotClass(SlotPlace Slot) const {
  const TargetInstrInfo &Info = instructions();
  return Info.getRegClass(Info.get(Slot.Opcode), Slot.Operand);
}

std::vector<SlotPlace> Probe::classedSlots() const {
  std::vector<SlotPlace> Slots;
  for (unsigned Opcode : seq(instructions().getNumOpcodes()))
    for (auto [Number, Info] : enumerate(instructions().get(Opcode).operands()))
      if (Info.RegClass >= 0)
        Slots.push_back({Opcode, unsigned(Number)});
  return Slots;
}

ArrayRef<MCPhysReg> Probe::roundingRegisters() const {
  return Subtarget->getTargetLowering()->getRoundingControlRegisters();
}

std::vector<MCPhysReg> Probe::scratchRegisters() const {
  std::vector<MCPhysReg> Registers;
  const MCPhysReg *Next =
      Subtarget->getTargetLowering()->getScratchRegisters(CallingConv::C);
  while (Next && *Next)
    Registers.push_back(*Next++);
  return Registers;
}

std::string Probe::registerName(unsigned Register) const {
  return StringRef(registers().getName(Register)).lower();
}

std::string Probe::className(const TargetRegisterClass *Class) const {
  return Class ? StringRef(registers().getRegClassName(Class)).lower() : "none";
}
