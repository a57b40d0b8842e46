// Samples of the processors and features that a target can be used with.

#pragma once

#include "export/probe.h"

namespace dagmir {

/// Which features a random mix changes.
enum class Mixing { Conditions, AnyFeature };

/// Every processor that LLVM accepts for the triple, then \p MixCount of them
/// with a few features changed. The same seed gives the same list.
std::vector<Configuration> sampleConfigurations(const Architecture &Arch,
                                                Mixing Pool, unsigned MixCount,
                                                unsigned Seed);

} // namespace dagmir
