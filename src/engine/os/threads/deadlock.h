#pragma once

#include "engine/os/threads/thread_scheduler.h"

namespace sspsim::engine {

// Whether no thread can ever do anything new, although some may be running.
bool isDeadlocked(const ThreadScheduler& threads, Machine& machine);
// Says what each of the guest's threads waits for.
RunFailed describeDeadlock(const ThreadScheduler& threads, Machine& machine);

}  // namespace sspsim::engine
