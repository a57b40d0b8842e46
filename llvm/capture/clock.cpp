// The baseline for dagmir's speed: LLVM's own scheduling and emission, timed.

#include "capture/entry.h"
#include "capture/interception.h"
#include "capture/layouts.h"
#include "capture/pipeline.h"

#include "llvm/CodeGen/SelectionDAGNodes.h"
#include "llvm/Support/JSON.h"

#include <chrono>

using namespace llvm;
using namespace dagmir;

namespace {

struct Stopwatch : Observer {
  int64_t ScheduleNanoseconds = 0, EmitNanoseconds = 0;
  int64_t Functions = 0, Dags = 0, Nodes = 0;

  static int64_t time(Step Proceed) {
    auto Start = std::chrono::steady_clock::now();
    Proceed();
    auto Taken = std::chrono::steady_clock::now() - Start;
    return std::chrono::nanoseconds(Taken).count();
  }

  void endFunction() override { ++Functions; }

  void schedule(Step Proceed) override { ScheduleNanoseconds += time(Proceed); }

  void emit(const Scheduler &Schedule, Position, Step Proceed) override {
    EmitNanoseconds += time(Proceed);
    ++Dags;
    for (const SUnit *Unit : Schedule.Sequence)
      for (SDNode *Node = Unit ? Unit->getNode() : nullptr; Node;
           Node = Node->getGluedNode())
        ++Nodes;
  }
};

} // namespace

int dagmir::clockMain(int Count, char **Arguments) {
  Stopwatch Watch;
  selectModule(Count, Arguments, Watch);
  outs() << json::Object{{"emit_ns", Watch.EmitNanoseconds},
                         {"schedule_ns", Watch.ScheduleNanoseconds},
                         {"functions", Watch.Functions},
                         {"dags", Watch.Dags},
                         {"nodes", Watch.Nodes}}
         << '\n';
  return 0;
}
