#include "engine/os/threads/thread_scheduler.h"

#include <algorithm>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {
namespace {

const Parameter kTimeSlice{"os.time_slice",
                           Kind::kTime,
                           100 * kUs,
                           {kUs, 1000000 * kUs},
                           "How long a thread keeps its core while another has none."};
const Parameter kWakeLatency{
    "os.wake_latency",
    Kind::kTime,
    kUs,
    {0, 1000 * kUs},
    "From a futex wake or a clone to the other thread's first instruction."};

using State = Thread::State;

constexpr Cycle kPollCycles = 500;
constexpr unsigned kMostPolls = 100000;

}  // namespace

ThreadScheduler::ThreadScheduler(const Settings& settings, Scheduler& scheduler, const Cores& cores,
                                 const GuestClock& clock)
    : scheduler_(scheduler),
      cores_(cores),
      clock_(clock),
      timeSlice_(settings.cycles(kTimeSlice)),
      wakeLatency_(settings.cycles(kWakeLatency)),
      occupants_(cores.size()) {}

void ThreadScheduler::removeExited() {
  const auto exited = [](const auto& thread) { return thread->state_ == State::kExited; };
  for (const auto& thread : threads_) {
    if (thread->isGuests() && exited(thread)) removedCpuTime_ += thread->ranFor_;
  }
  threads_.erase(std::remove_if(threads_.begin(), threads_.end(), exited), threads_.end());
}

Thread* ThreadScheduler::find(int id) const {
  for (const auto& thread : threads_) {
    if (thread->isGuests() && thread->id() == id && thread->state_ != State::kExited) {
      return thread.get();
    }
  }
  return nullptr;
}

Thread* ThreadScheduler::current() const {
  for (const auto& thread : threads_) {
    if (thread->isGuests() && &thread->task_ == &scheduler_.current()) return thread.get();
  }
  return nullptr;
}

Cycle ThreadScheduler::cpuTime(const Thread* thread, Cycle time) {
  if (thread != nullptr) {
    const Cycle now = thread->state_ == State::kRunning ? clock_.readingAt(time) : 0;
    return thread->ranFor_ + now - std::min(now, thread->ranFrom_);
  }
  Cycle total = removedCpuTime_;
  for (const auto& each : threads_) total += each->isGuests() ? cpuTime(each.get(), time) : 0;
  // The threads that ask are up to a quantum apart.
  return latestCpuTime_ = std::max(latestCpuTime_, total);
}

void ThreadScheduler::setState(Thread& thread, State state, Cycle time) {
  thread.ranFor_ = cpuTime(&thread, time);
  thread.ranFrom_ = clock_.readingAt(time);
  thread.state_ = state;
}

bool ThreadScheduler::hasFreeCore() const {
  return std::find(occupants_.begin(), occupants_.end(), nullptr) != occupants_.end();
}

void ThreadScheduler::start(Thread& thread, Cycle time) {
  setState(thread, State::kWantsCore, time);
  thread.task_.time = time;
  wantCore_.push_back(&thread);
  assignCores(time);
  if (wantCore_.empty()) return;
  for (const auto& other : threads_) {
    if (other->isGuests()) other->user().coreIsWanted(time);
  }
}

void ThreadScheduler::assignCores(Cycle time) {
  for (auto next = wantCore_.begin(); next != wantCore_.end() && hasFreeCore();) {
    Thread& thread = **next;
    const auto suits = [&](size_t core) {
      return occupants_[core] == nullptr && thread.mayUse(core);
    };
    // Its last core still has its lines and translations.
    size_t core = thread.core_ != nullptr ? thread.core_->id() : 0;
    if (!suits(core)) core = 0;
    while (core < cores_.size() && !suits(core)) ++core;
    if (core == cores_.size()) {
      ++next;
      continue;
    }
    next = wantCore_.erase(next);
    occupants_[core] = &thread;
    thread.core_ = &cores_[core];
    thread.holdsCore_ = true;
    const Cycle from = std::max(time, thread.now());
    setState(thread, State::kRunning, from);
    thread.sliceEnd_ = from + timeSlice_;
    thread.unblock(from);
  }
}

void ThreadScheduler::releaseCore(Thread& thread, Cycle time) {
  occupants_[thread.core_->id()] = nullptr;
  thread.holdsCore_ = false;
  assignCores(time);
}

// An alarm is no hardware event, since waiting for the hardware to become idle must not ring it.
void ThreadScheduler::sleep(Thread& thread, Cycle until, std::string reason) {
  setState(thread, State::kSleeping, thread.now());
  thread.sleepReason_ = std::move(reason);
  if (!thread.inSection()) {
    // A later fence of the thread's may run on another core, which would not wait for these.
    if (thread.core_->port().hasUnfenced()) thread.fence();
    if (thread.state_ != State::kSleeping) return;
    until = std::max(until, thread.now());
    releaseCore(thread, thread.now());
  }
  if (until == kNever) {
    scheduler_.block();
  } else {
    scheduler_.advanceTo(until);
    if (thread.state_ == State::kSleeping) wake(thread, until);
    if (thread.state_ == State::kWantsCore) scheduler_.block();
  }
  thread.core_->takeOver(thread.now());
}

void ThreadScheduler::wake(Thread& thread, Cycle time) {
  if (!thread.holdsCore_) return start(thread, time);
  setState(thread, State::kRunning, time);
  thread.unblock(time);
}

void ThreadScheduler::sleepInterruptibly(Thread& thread, Cycle until, std::string reason,
                                         bool restarts) {
  if (thread.signals_.due) throw Interrupted{restarts};
  thread.interruptible_ = true;
  sleep(thread, until, std::move(reason));
  thread.interruptible_ = false;
}

void ThreadScheduler::interrupt(Thread& thread, Cycle time) {
  if (thread.state_ == State::kSleeping && thread.interruptible_) wake(thread, time + wakeLatency_);
  thread.user().interrupt(time);
}

void ThreadScheduler::setAffinity(Thread& thread, uint64_t cores, Cycle time) {
  thread.affinity_ = cores;
  assignCores(time);
  if (!thread.holdsCore_ || thread.mayUse(thread.core_->id())) return;
  thread.sliceEnd_ = 0;
  thread.user().interrupt(time);
}

void ThreadScheduler::yield(Thread& thread) {
  const CoreId core = thread.core_->id();
  const bool wanted = std::any_of(wantCore_.begin(), wantCore_.end(),
                                  [&](const Thread* other) { return other->mayUse(core); });
  if ((!wanted && thread.mayUse(core)) || thread.inSection()) return;
  if (thread.isGuests() && !thread.user().prepareToYield()) return;
  const Cycle time = thread.core_->fence({Fence::kKernels});
  releaseCore(thread, time);
  start(thread, time);
  if (thread.state_ == State::kWantsCore) scheduler_.block();
  thread.core_->takeOver(thread.now());
}

// The wait is bounded, so that it cannot hide a real deadlock in the guest.
void ThreadScheduler::keepOneCoreOutsideSections(Thread& thread) {
  const auto isLastFor = [&](const Thread* waiter) {
    unsigned inSections = 0;
    for (size_t core = 0; core < occupants_.size(); ++core) {
      const Thread* other = occupants_[core];
      if (!waiter->mayUse(core) || other == &thread) continue;
      if (other == nullptr || !(other->section_.beginning || other->inSection())) return false;
      ++inSections;
    }
    return inSections != 0 && waiter->mayUse(thread.core_->id());
  };
  const auto isLastOutside = [&] {
    return std::any_of(wantCore_.begin(), wantCore_.end(), isLastFor);
  };
  if (wantCore_.empty() || cores_.size() == 1 || thread.inSection()) return;
  thread.drainToCurrentInstruction();
  for (unsigned poll = 0; poll < kMostPolls && isLastOutside(); ++poll) {
    thread.resumeAt(thread.now() + kPollCycles);
    if (isLastOutside()) yield(thread);
  }
}

void ThreadScheduler::exit(Thread& thread) {
  setState(thread, State::kExited, thread.now());
  releaseCore(thread, thread.now());
  while (true) scheduler_.block();
}

}  // namespace sspsim::engine
