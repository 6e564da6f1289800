#include "engine/os/threads/thread.h"

#include <algorithm>

namespace sspsim::engine {

Thread::Thread(const Environment& environment, int id, const MakeUserMode& makeUserMode)
    : environment_(environment),
      id_(id),
      task_([this] { main([](Thread& self) { self.user().run(); }); }),
      memory_(*this, environment.space, environment.machine),
      inKernel_(false),
      user_(makeUserMode(*this)) {}

Thread::Thread(const Environment& environment, KernelBody body)
    : environment_(environment),
      id_(0),
      task_([this, body = std::move(body)] { main(body); }),
      memory_(*this, environment.space, environment.machine),
      inKernel_(true) {}

void Thread::main(const KernelBody& body) {
  std::exception_ptr error;
  try {
    core_->takeOver(now());
    body(*this);
    throw std::logic_error("a thread's body has returned");
  } catch (...) {
    error = locatedError();
  }
  environment_.runLoop.fail(std::move(error));
}

std::exception_ptr Thread::locatedError() const {
  try {
    throw;
  } catch (RunFailed& error) {
    error.locate(where());
    return std::current_exception();
  } catch (...) {
    return std::current_exception();
  }
}

bool Thread::inSection() const {
  return holdsCore_ && (section_.untimed || environment_.machine.hardware().inSection(core_->id()));
}

void Thread::resumeAt(Cycle time) {
  advanceTo(time);
  core_->restartAt(now());
}

// Timing the pipeline may suspend the thread, so now() is read only afterwards.
void Thread::spend(Cycle cycles) {
  if (!environment_.clock.timed()) return;
  const Cycle retired = core_->retireUpTo(Block::kNoUop);
  resumeAt(std::max(now(), retired) + cycles);
}

void Thread::spin() {
  constexpr Cycle kRound = 100;
  if (environment_.clock.timed()) return spend(kRound);
  resumeAt(now() + kRound);
}

void Thread::drain() {
  if (!environment_.clock.timed()) return;
  const Cycle drained = core_->drain();
  resumeAt(std::max(now(), drained));
}

void Thread::fence() {
  if (!environment_.clock.timed()) return;
  const Cycle fenced = core_->fence({Fence::kKernels});
  resumeAt(std::max(now(), fenced));
}

void Thread::drainToCurrentInstruction() {
  if (environment_.clock.timed()) advanceTo(core_->drain(executor().currentUop()));
}

Cycle Thread::block(Cycle time) {
  task_.time = time;
  return environment_.scheduler.block();
}

}  // namespace sspsim::engine
