// One scheduled DAG, as `.dag` text.

#pragma once

namespace dagmir {

class ConstantVariants;
class Draft;
struct Scheduler;

/// Writes the nodes, the debug values and labels, and the schedule.
void writeDag(Draft &Out, const Scheduler &Schedule,
              ConstantVariants &Variants);

} // namespace dagmir
