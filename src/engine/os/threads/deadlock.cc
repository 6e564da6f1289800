#include "engine/os/threads/deadlock.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

using State = Thread::State;

bool loops(const Thread& thread) { return thread.user().spinning() || thread.user().parked(); }

std::string describeWait(const Thread& thread, Machine& machine) {
  if (thread.state() == State::kSleeping) return thread.sleepReason();
  if (loops(thread)) {
    const std::string core = std::to_string(thread.core().id());
    return "spinning in a loop that nothing can end" +
           (thread.state() == State::kRunning ? ", on core " + core : "");
  }
  if (thread.state() == State::kWantsCore) return "waiting for a core";
  const std::string line = machine.hardware().describeWait(thread.core().id());
  return "core " + std::to_string(thread.core().id()) + " is waiting for " +
         (line.empty() ? "the hardware" : line);
}

}  // namespace

bool isDeadlocked(const ThreadScheduler& threads, Machine& machine) {
  bool coreComesFree = false, coreWanted = false;
  for (const auto& thread : threads.threads()) {
    const bool spins = thread->isGuests() && thread->user().spinning();
    switch (thread->state()) {
      case State::kRunning:
        if (!spins && (thread->runnable() || !machine.events().empty())) return false;
        coreComesFree |= spins && !thread->inSection();
        break;
      case State::kWantsCore:
        coreWanted |= !spins;
        break;
      case State::kSleeping:
        // One that still has its core may be waiting for its flushes.
        if (thread->runnable() ||
            (threads.on(thread->core().id()) == thread.get() && !machine.events().empty())) {
          return false;
        }
        break;
      case State::kExited:
        break;
    }
  }
  return !(coreWanted && coreComesFree);
}

RunFailed describeDeadlock(const ThreadScheduler& threads, Machine& machine) {
  std::string report = "deadlock: ";
  const char* separator = "";
  // What the hardware holds up is the likely cause of the other waits, so it comes first.
  std::vector<const Thread*> waiting, others;
  for (const auto& thread : threads.threads()) {
    if (!thread->isGuests() || thread->state() == State::kExited) continue;
    const bool heldUp = thread->state() == State::kRunning && !loops(*thread);
    (heldUp ? waiting : others).push_back(thread.get());
  }
  waiting.insert(waiting.end(), others.begin(), others.end());
  for (const Thread* thread : waiting) {
    report +=
        std::exchange(separator, "; ") + describeWait(*thread, machine) + ", at " + thread->where();
  }
  if (threads.coreIsWanted() && threads.hasFreeCore()) {
    report += "; a section keeps its core, so do not pin other threads to that core";
  } else if (threads.coreIsWanted()) {
    report += "; a section keeps its core, so try cpu.cores=" +
              std::to_string(std::min<size_t>(threads.threads().size(), kMaxCores));
  }
  return RunFailed(report);
}

}  // namespace sspsim::engine
