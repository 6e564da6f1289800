#include "engine/os/files/pipes.h"

#include <climits>

namespace sspsim::engine {

PipeEnd::~PipeEnd() {
  (readable() ? pipe_->hasReader : pipe_->hasWriter) = false;
  ++(readable() ? pipe_->writersWakeUps : pipe_->readersWakeUps);
}

uint32_t PipeEnd::readiness() const {
  if (readable()) return (!pipe_->bytes.empty() ? POLLIN : 0) | (pipe_->hasWriter ? 0 : POLLHUP);
  return (room() >= PIPE_BUF ? POLLOUT : 0) | (pipe_->hasReader ? 0 : POLLERR);
}

uint64_t PipeEnd::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
  if (size == 0) return 0;
  events_.waitFor(thread, *this, "reading an empty pipe", [&] { return readiness() != 0; });
  std::deque<uint8_t>& bytes = pipe_->bytes;
  const auto end = bytes.begin() + static_cast<ptrdiff_t>(std::min<uint64_t>(size, bytes.size()));
  const std::vector<uint8_t> taken(bytes.begin(), end);
  if (room() < PIPE_BUF) ++pipe_->writersWakeUps;
  bytes.erase(bytes.begin(), end);
  events_.notify(thread.now());
  try {
    thread.memory().copyOut(buffer, taken.data(), taken.size());
  } catch (const SyscallError&) {
    bytes.insert(bytes.begin(), taken.begin(), taken.end());
    throw;
  }
  return taken.size();
}

uint64_t PipeEnd::writeSome(Thread& thread, uint64_t buffer, uint64_t size, bool whole) {
  std::vector<uint8_t> given(std::min(size, pipe_->capacity));
  thread.memory().copyIn(given.data(), buffer, given.size());
  events_.waitFor(thread, *this, "writing to a full pipe",
                  [&] { return !pipe_->hasReader || room() >= (whole ? size : 1); });
  if (!pipe_->hasReader) {
    signals_.send(&thread, Signals::describe(SIGPIPE, SI_USER), thread.now());
    throw SyscallError{EPIPE};
  }
  given.resize(std::min<uint64_t>(given.size(), room()));
  pipe_->bytes.insert(pipe_->bytes.end(), given.begin(), given.end());
  ++pipe_->readersWakeUps;
  events_.notify(thread.now());
  return given.size();
}

uint64_t PipeEnd::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
  return transferInParts([&](uint64_t& done) {
    while (done < size) done += writeSome(thread, buffer + done, size - done, size <= PIPE_BUF);
  });
}

void CounterFile::setCount(uint64_t count, Cycle time) {
  count_ = count;
  ++wakeUps_;
  events_.notify(time);
}

uint64_t CounterFile::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
  if (size < sizeof count_) throw SyscallError{EINVAL};
  events_.waitFor(thread, *this, "reading an event or a timer", [&] { return count_ != 0; });
  const uint64_t taken = takesOne_ ? 1 : count_;
  setCount(count_ - taken, thread.now());
  thread.memory().write(buffer, taken);
  return sizeof taken;
}

uint64_t EventFile::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if (offset) throw SyscallError{ESPIPE};
  if (size != sizeof count_) throw SyscallError{EINVAL};
  const auto more = thread.memory().read<uint64_t>(buffer);
  if (more > kMost) throw SyscallError{EINVAL};
  events_.waitFor(thread, *this, "writing to a full event", [&] { return more <= kMost - count_; });
  setCount(count_ + more, thread.now());
  return sizeof more;
}

}  // namespace sspsim::engine
