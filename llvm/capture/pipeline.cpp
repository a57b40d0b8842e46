#include "capture/pipeline.h"

#include "capture/interception.h"
#include "common/targets.h"

#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Target/TargetLoweringObjectFile.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;
using namespace dagmir;

namespace {

/// The flags that belong to llc itself rather than to LLVM's libraries.
struct Flags {
  codegen::RegisterCodeGenFlags Shared;
  cl::opt<std::string> Input{cl::Positional, cl::Required,
                             cl::desc("<IR file>")};
  cl::opt<std::string> TripleName{"mtriple", cl::desc("The target triple")};
  cl::opt<char> Level{"O", cl::Prefix, cl::init('2'),
                      cl::desc("The optimisation level, 0 to 3")};
  cl::opt<bool> NoVerify{"disable-verify", cl::desc("Do not verify the IR")};
  cl::opt<bool> NoLibraryCalls{"disable-simplify-libcalls",
                               cl::desc("Know no library function")};
};

struct Architecture {
  StringRef Name, SelectionPass;
};

Architecture architectureOf(const Triple &Triple) {
  // Byte order decides which constants can share a pool entry.
  if (!Triple.isLittleEndian() && Triple.getArch() != Triple::UnknownArch)
    fail("`" + Triple.str() + "` is big-endian, and dagmir's targets are not");
  if (Triple.getArch() == Triple::x86_64 && !Triple.isX32())
    return {"x86_64", "x86-isel"};
  if (Triple.isAArch64())
    return {"aarch64", "aarch64-isel"};
  if (Triple.isRISCV64())
    return {"riscv64", "riscv-isel"};
  if (Triple.isARM() || Triple.isThumb())
    return {"arm", "arm-isel"};
  if (Triple.isAMDGCN())
    return {"amdgcn", "amdgpu-isel"};
  fail("dagmir has no target for `" + Triple.str() +
       "`: it has x86_64, aarch64, riscv64, arm and amdgcn");
}

std::unique_ptr<TargetMachine> createMachine(const Flags &Given,
                                             StringRef ModuleTriple) {
  StringRef Name = Given.TripleName.empty() ? ModuleTriple : Given.TripleName;
  Triple Chosen(Name.empty()               ? sys::getDefaultTargetTriple()
                : Given.TripleName.empty() ? Name.str()
                                           : Triple::normalize(Name));
  std::string Complaint;
  const Target *Backend =
      TargetRegistry::lookupTarget(codegen::getMArch(), Chosen, Complaint);
  if (codegen::getMArch().empty() || Backend)
    architectureOf(Chosen);
  if (!Backend)
    fail(StringRef(Complaint).trim());
  std::optional<CodeGenOptLevel> Level = CodeGenOpt::parseLevel(Given.Level);
  if (!Level)
    fail("the optimisation level is one of -O0, -O1, -O2 and -O3");
  return std::unique_ptr<TargetMachine>(Backend->createTargetMachine(
      Chosen, codegen::getCPUStr(), codegen::getFeaturesStr(),
      codegen::InitTargetOptionsFromCodeGenFlags(Chosen),
      codegen::getExplicitRelocModel(), codegen::getExplicitCodeModel(),
      *Level));
}

/// The IR cannot be read without a data layout, so the machine is made on the
/// way.
std::unique_ptr<Module> readModule(const Flags &Given, LLVMContext &Context,
                                   std::unique_ptr<TargetMachine> &Machine) {
  auto Layout = [&](StringRef Triple, StringRef) -> std::optional<std::string> {
    Machine = createMachine(Given, Triple);
    return Machine->createDataLayout().getStringRepresentation();
  };
  SMDiagnostic Diagnostic;
  std::unique_ptr<Module> Source =
      parseIRFile(Given.Input, Diagnostic, Context, ParserCallbacks(Layout));
  if (!Source) {
    Diagnostic.print(nullptr, errs());
    std::exit(1);
  }
  if (!Given.TripleName.empty())
    Source->setTargetTriple(Triple(Triple::normalize(Given.TripleName)));
  if (!Given.NoVerify && verifyModule(*Source, &errs()))
    fail(Given.Input + " is not valid IR");

  codegen::setFunctionAttributes(codegen::getCPUStr(),
                                 codegen::getFeaturesStr(), *Source);
  if (Source->getCodeModel() && !codegen::getExplicitCodeModel())
    Machine->setCodeModel(*Source->getCodeModel());
  if (auto Threshold = codegen::getExplicitLargeDataThreshold())
    Machine->setLargeDataThreshold(*Threshold);
  return Source;
}

void addLibraryKnowledge(legacy::PassManager &Passes, const Flags &Given,
                         const Module &Source, const TargetOptions &Options) {
  TargetLibraryInfoImpl Library(Source.getTargetTriple(), Options.VecLib);
  if (Given.NoLibraryCalls)
    Library.disableAllFunctions();
  Passes.add(new TargetLibraryInfoWrapperPass(Library));
  Passes.add(new RuntimeLibraryInfoWrapper(
      Source.getTargetTriple(), Options.ExceptionModel, Options.FloatABIType,
      Options.EABIVersion, Options.MCOptions.ABIName, Options.VecLib));
}

void addSelection(legacy::PassManager &Passes, const Flags &Given,
                  TargetMachine &Machine) {
  if (TargetPassConfig::hasLimitedCodeGenPipeline())
    fail("the pipeline always runs from IR to the end of selection: leave out "
         "the -start and -stop flags");
  StringRef Last = architectureOf(Machine.getTargetTriple()).SelectionPass;
  cl::getRegisteredOptions()["stop-after"]->addOccurrence(0, "", Last);

  auto *Functions = new MachineModuleInfoWrapperPass(&Machine);
  TargetPassConfig *Config = Machine.createPassConfig(Passes);
  Config->setDisableVerify(Given.NoVerify);
  Passes.add(Config);
  Passes.add(Functions);
  if (Config->addISelPasses())
    fail("LLVM has no instruction selector for these flags");
  Config->setInitialized();
  auto *Wanted = static_cast<cl::opt<cl::boolOrDefault> *>(
      cl::getRegisteredOptions()["global-isel"]);
  if (Machine.Options.EnableGlobalISel && *Wanted != cl::BOU_FALSE)
    refuseSelector("GlobalISel", "this module");
  Machine.getObjFileLowering()->Initialize(Functions->getMMI().getContext(),
                                           Machine);
}

/// Runs while the machine functions and their symbols still exist.
struct LastPass : ModulePass {
  static inline char Identity;
  Finisher Finish;
  const Triple &Target;

  LastPass(Finisher Finish, const Triple &Target)
      : ModulePass(Identity), Finish(Finish), Target(Target) {}

  bool runOnModule(Module &Source) override {
    Finish(Source, Target);
    return false;
  }
};

void initializePasses() {
  PassRegistry &Registry = *PassRegistry::getPassRegistry();
  initializeCore(Registry);
  initializeCodeGen(Registry);
  initializeScalarOpts(Registry);
  initializeVectorization(Registry);
  initializeTransformUtils(Registry);
}

} // namespace

StringRef dagmir::targetName(const Triple &Triple) {
  return architectureOf(Triple).Name;
}

void dagmir::selectModule(int Count, char **Arguments, Observer &Watcher,
                          Finisher Finish) {
  initializeTargets();
  initializePasses();
  install_fatal_error_handler([](void *, const char *Reason, bool) {
    fail(Twine("LLVM cannot compile this module: ") + Reason);
  });
  Flags Given;
  if (!cl::ParseCommandLineOptions(Count, Arguments, "", &errs()))
    std::exit(2);

  LLVMContext Context;
  std::unique_ptr<TargetMachine> Machine;
  std::unique_ptr<Module> Source = readModule(Given, Context, Machine);

  legacy::PassManager Passes;
  addLibraryKnowledge(Passes, Given, *Source, Machine->Options);
  addSelection(Passes, Given, *Machine);
  if (Finish)
    Passes.add(new LastPass(Finish, Machine->getTargetTriple()));
  else
    Passes.add(createFreeMachineFunctionPass());
  observeSelection(Watcher);
  Passes.run(*Source);
}
