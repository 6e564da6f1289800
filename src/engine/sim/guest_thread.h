#pragma once

#include <memory>

#include "engine/base/services.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// The user mode of a thread that starts at `pc`. It passes what the front end reports on to the
// thread's core, its doorbell page, its hardware transaction and the kernel.
std::unique_ptr<UserMode> makeGuestThread(Services& services, Thread& thread, uint64_t pc);

}  // namespace sspsim::engine
