#include "engine/os/threads/clocks.h"

#include <algorithm>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {
namespace {

uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator) {
  return static_cast<uint64_t>(static_cast<__uint128_t>(value) * numerator / denominator);
}

}  // namespace

Nanoseconds nanosecondsOf(timespec time) {
  if (time.tv_sec < 0 || static_cast<uint64_t>(time.tv_nsec) >= kSecond) throw SyscallError{EINVAL};
  const auto seconds = static_cast<uint64_t>(time.tv_sec);
  return seconds >= Clocks::kLongest / kSecond ? Clocks::kLongest
                                               : seconds * kSecond + time.tv_nsec;
}

Nanoseconds nanosecondsOf(timeval time) {
  if (static_cast<uint64_t>(time.tv_usec) >= kSecond / kMicrosecond) throw SyscallError{EINVAL};
  return nanosecondsOf(timespec{time.tv_sec, time.tv_usec * int64_t{kMicrosecond}});
}

timespec timespecOf(Nanoseconds time) {
  return {static_cast<time_t>(time / kSecond), static_cast<int64_t>(time % kSecond)};
}

timeval timevalOf(Nanoseconds time) {
  const timespec exact = timespecOf(time);
  return {exact.tv_sec, exact.tv_nsec / int64_t{kMicrosecond}};
}

Clocks::Id Clocks::identify(const Thread& caller, int id) const {
  using Kind = Id::Kind;
  constexpr int kRemoved = 10;
  if (id == CLOCK_PROCESS_CPUTIME_ID) return {Kind::kProcess};
  if (id == CLOCK_THREAD_CPUTIME_ID) return {Kind::kThread, caller.id()};
  if (id > CLOCK_TAI || id == kRemoved) throw SyscallError{EINVAL};
  if (id >= 0) return {};
  // As clock_getcpuclockid and pthread_getcpuclockid make them.
  constexpr int kOfThread = 4, kOwnerShift = 3;
  const int owner = ~(id >> kOwnerShift) != 0 ? ~(id >> kOwnerShift) : caller.id();
  if (threads_.find(owner) == nullptr) throw SyscallError{EINVAL};
  return {(id & kOfThread) != 0 ? Kind::kThread : Kind::kProcess, owner};
}

Nanoseconds Clocks::read(Id id, Cycle time) const {
  const Thread* thread = id.kind == Id::Kind::kThread ? threads_.find(id.thread) : nullptr;
  if (id.kind == Id::Kind::kThread && thread == nullptr) return 0;
  return scale(id.kind == Id::Kind::kWall ? clock_.readingAt(time) : threads_.cpuTime(thread, time),
               kSecond, hertz_);
}

Cycle Clocks::after(Cycle from, Nanoseconds wait) const {
  return wait >= kLongest ? kNever : from + scale(wait + 1, hertz_, kSecond) + 1;
}

Cycle Clocks::deadline(Thread& thread, uint64_t address, bool absolute) const {
  if (address == 0) return kNever;
  Nanoseconds wait = nanosecondsOf(thread.memory().read<timespec>(address));
  if (absolute && wait != kLongest) wait -= std::min(wait, read({}, thread.now()));
  return after(thread.now(), wait);
}

Nanoseconds Clocks::timeLeft(const Thread& thread, Cycle deadline) const {
  if (deadline == kNever) return kLongest;
  return scale(deadline - std::min(deadline, thread.now()), kSecond, hertz_);
}

}  // namespace sspsim::engine
