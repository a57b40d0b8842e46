// LLVM's side of the five targets, in the terms of dagmir's descriptions.

#pragma once

#include "llvm/CodeGenTypes/MachineValueType.h"
#include "llvm/MC/MCSubtargetInfo.h"

#include <string>
#include <vector>

namespace dagmir {

/// Registers the five targets with LLVM.
void initializeTargets();

/// Prints the message and exits with status 1.
[[noreturn]] void fail(const llvm::Twine &Message);

/// The type as dagmir spells it.
llvm::StringRef typeName(llvm::MVT Type);

/// The processor that dagmir assumes when none is named.
llvm::StringRef defaultCpu(const llvm::Triple &Triple);

/// The features that the triple alone turns on.
std::vector<llvm::StringRef> baselineFeatures(const llvm::Triple &Triple);

/// The subtarget's processor, under a name that dagmir knows.
llvm::StringRef cpuName(const llvm::MCSubtargetInfo &Subtarget);

/// The features that dagmir derives from a processor and a list such as
/// "+avx2,-sse4a". LLVM's subtargets go on to add defaults of their own.
/// Only the tables of \p Any are used, not its features.
llvm::FeatureBitset describedFeatures(const llvm::MCSubtargetInfo &Any,
                                      llvm::StringRef Cpu,
                                      llvm::StringRef Changes);

/// The list that takes dagmir from cpuName() to the subtarget's features.
std::string featureChanges(const llvm::MCSubtargetInfo &Subtarget);

} // namespace dagmir
