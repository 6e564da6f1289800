#include "engine/os/threads/thread_scheduler.h"

#include <algorithm>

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

ThreadScheduler::ThreadScheduler(const Settings& settings, Scheduler& scheduler, const Cores& cores)
    : scheduler_(scheduler),
      cores_(cores),
      timeSlice_(settings.cycles(kTimeSlice)),
      wakeLatency_(settings.cycles(kWakeLatency)),
      occupants_(cores.size()) {}

void ThreadScheduler::removeExited() {
  const auto exited = [](const auto& thread) { return thread->state_ == State::kExited; };
  threads_.erase(std::remove_if(threads_.begin(), threads_.end(), exited), threads_.end());
}

bool ThreadScheduler::hasFreeCore() const {
  return std::find(occupants_.begin(), occupants_.end(), nullptr) != occupants_.end();
}

void ThreadScheduler::start(Thread& thread, Cycle time) {
  thread.state_ = State::kWantsCore;
  thread.task_.time = time;
  wantCore_.push_back(&thread);
  assignCores(time);
  if (wantCore_.empty()) return;
  for (const auto& other : threads_) {
    if (other->isGuests()) other->user().coreIsWanted(time);
  }
}

void ThreadScheduler::assignCores(Cycle time) {
  while (!wantCore_.empty()) {
    Thread& thread = *wantCore_.front();
    // Its last core still has its lines and translations.
    auto free = occupants_.begin() + (thread.core_ != nullptr ? thread.core_->id() : 0);
    if (*free != nullptr) free = std::find(occupants_.begin(), occupants_.end(), nullptr);
    if (free == occupants_.end()) return;
    wantCore_.pop_front();
    *free = &thread;
    thread.core_ = &cores_[free - occupants_.begin()];
    thread.holdsCore_ = true;
    thread.state_ = State::kRunning;
    const Cycle from = std::max(time, thread.now());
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
  thread.state_ = State::kSleeping;
  thread.sleepReason_ = std::move(reason);
  if (!thread.inSection()) releaseCore(thread, thread.now());
  if (until == kNever) {
    scheduler_.block();
  } else {
    scheduler_.advanceTo(until);
    if (thread.state_ == State::kSleeping) wake(thread, until);
    if (thread.state_ == State::kWantsCore) scheduler_.block();
  }
  thread.core_->restartAt(thread.now());
}

void ThreadScheduler::wake(Thread& thread, Cycle time) {
  if (!thread.holdsCore_) return start(thread, time);
  thread.state_ = State::kRunning;
  thread.unblock(time);
}

void ThreadScheduler::yield(Thread& thread) {
  if (wantCore_.empty() || thread.inSection()) return;
  if (thread.isGuests() && !thread.user().prepareToYield()) return;
  const Cycle time = thread.core_->drain();
  releaseCore(thread, time);
  start(thread, time);
  if (thread.state_ == State::kWantsCore) scheduler_.block();
  thread.core_->restartAt(thread.now());
}

// The wait is bounded, so that it cannot hide a real deadlock in the guest.
void ThreadScheduler::keepOneCoreOutsideSections(Thread& thread) {
  const auto isLastOutside = [&] {
    return std::all_of(occupants_.begin(), occupants_.end(), [&](const Thread* other) {
      return other == &thread ||
             (other != nullptr && (other->section_.beginning || other->inSection()));
    });
  };
  if (wantCore_.empty() || cores_.size() == 1 || thread.inSection()) return;
  thread.drainToCurrentInstruction();
  for (unsigned poll = 0; poll < kMostPolls && !wantCore_.empty() && isLastOutside(); ++poll) {
    thread.resumeAt(thread.now() + kPollCycles);
    if (isLastOutside()) yield(thread);
  }
}

void ThreadScheduler::exit(Thread& thread) {
  thread.state_ = State::kExited;
  releaseCore(thread, thread.now());
  while (true) scheduler_.block();
}

}  // namespace sspsim::engine
