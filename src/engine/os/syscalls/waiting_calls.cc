// The system calls that make pipes and events, and that wait for several files at once.
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "engine/os/files/epoll_file.h"
#include "engine/os/files/file_table.h"
#include "engine/os/files/kernel_volume.h"
#include "engine/os/files/pipes.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

// How long a call waits. With an address, it writes what is left of that there.
class Timeout {
 public:
  enum class Unit : uint8_t { kMilliseconds, kTimeval, kTimespec };

  Timeout(Thread& thread, Services& services, Unit unit, uint64_t argument)
      : thread_(thread), services_(services), unit_(unit), argument_(argument) {
    std::optional<Nanoseconds> wait;
    if (unit == Unit::kMilliseconds) {
      const auto milliseconds = static_cast<int>(argument);
      if (milliseconds >= 0) wait = milliseconds * (kSecond / 1000);
    } else if (argument != 0) {
      wait = unit == Unit::kTimeval ? nanosecondsOf(thread.memory().read<timeval>(argument))
                                    : nanosecondsOf(thread.memory().read<timespec>(argument));
    }
    if (wait) until_ = *wait == 0 ? 0 : services.get<Clocks>().after(thread.now(), *wait);
  }

  // `count` gives the call's result. It is zero while nothing is ready.
  template <typename Count>
  int wait(Count count) {
    int ready = 0;
    std::optional<Interrupted> interrupted;
    try {
      services_.get<FileEvents>().waitUntil(thread_, until_, "polling files", false,
                                            [&] { return (ready = count()) != 0; });
    } catch (const Interrupted& how) {
      interrupted = how;
    }
    const Nanoseconds left = services_.get<Clocks>().timeLeft(thread_, until_);
    if (unit_ == Unit::kTimeval) thread_.memory().writeUnlessNull(argument_, timevalOf(left));
    if (unit_ == Unit::kTimespec) thread_.memory().writeUnlessNull(argument_, timespecOf(left));
    if (interrupted) throw *interrupted;
    return ready;
  }

 private:
  Thread& thread_;
  Services& services_;
  const Unit unit_;
  const uint64_t argument_;
  Cycle until_ = kNever;
};
using Unit = Timeout::Unit;

void blockDuringCall(Thread& thread, Services& services, uint64_t mask, uint64_t bytes) {
  if (mask != 0) requireSignalSet(bytes);
  services.get<Signals>().blockDuringCall(thread, mask);
}

uint32_t readinessOf(const FileTable& files, int fd) {
  if (files.all().count(fd) == 0) return POLLNVAL;
  const uint32_t ready = files.at(fd)->readiness();
  return ready | ((ready & POLLIN) != 0 ? POLLRDNORM : 0) |
         ((ready & POLLOUT) != 0 ? POLLWRNORM : 0);
}

template <Unit kUnit>
int pollFiles(Thread& thread, Services& services, FileTable& files, uint64_t list, unsigned count,
              uint64_t time) {
  requireValid(count <= files.limit());
  std::vector<pollfd> polls(count);
  thread.memory().copyIn(polls.data(), list, count * sizeof(pollfd));
  const int ready = Timeout(thread, services, kUnit, time).wait([&] {
    int found = 0;
    for (pollfd& each : polls) {
      const uint32_t wanted = each.events | POLLERR | POLLHUP | POLLNVAL;
      each.revents = static_cast<int16_t>(each.fd < 0 ? 0 : readinessOf(files, each.fd) & wanted);
      found += each.revents != 0 ? 1 : 0;
    }
    return found;
  });
  thread.memory().copyOut(list, polls.data(), count * sizeof(pollfd));
  return ready;
}

template <Unit kUnit>
int selectFiles(Thread& thread, Services& services, FileTable& files, int count, uint64_t reads,
                uint64_t writes, uint64_t exceptions, uint64_t time) {
  constexpr unsigned kWordBits = 64;
  constexpr std::array<uint32_t, 3> kCounts{POLLIN | POLLHUP | POLLERR, POLLOUT | POLLERR, POLLPRI};
  const uint64_t fds = std::min(nonNegative(count), FileTable::kHardLimit);
  const size_t words = roundUp(fds, kWordBits) / kWordBits;
  const std::array addresses{reads, writes, exceptions};
  std::array<std::vector<uint64_t>, 3> wanted, found;
  for (size_t set = 0; set < wanted.size(); ++set) {
    wanted[set].resize(addresses[set] != 0 ? words : 0);
    thread.memory().copyIn(wanted[set].data(), addresses[set], wanted[set].size() * kWordBytes);
  }
  const int ready = Timeout(thread, services, kUnit, time).wait([&] {
    int total = 0;
    for (size_t set = 0; set < wanted.size(); ++set) {
      found[set].assign(wanted[set].size(), 0);
      for (uint64_t fd = 0; fd < fds && !wanted[set].empty(); ++fd) {
        const uint64_t bit = wanted[set][fd / kWordBits] & uint64_t{1} << fd % kWordBits;
        if (bit == 0 || (files.at(static_cast<int>(fd))->readiness() & kCounts[set]) == 0) continue;
        found[set][fd / kWordBits] |= bit;
        ++total;
      }
    }
    return total;
  });
  for (size_t set = 0; set < found.size(); ++set) {
    thread.memory().copyOut(addresses[set], found[set].data(), found[set].size() * kWordBytes);
  }
  return ready;
}

std::shared_ptr<EpollFile> epollAt(const FileTable& files, int fd) {
  auto epoll = std::dynamic_pointer_cast<EpollFile>(files.at(fd));
  requireValid(epoll != nullptr);
  return epoll;
}

template <Unit kUnit>
int waitForEvents(Thread& thread, Services& services, FileTable& files, int fd, uint64_t buffer,
                  int most, uint64_t time) {
  requireValid(most > 0);
  const std::shared_ptr<EpollFile> epoll = epollAt(files, fd);
  const Clocks& clocks = services.get<Clocks>();
  // Unlike ppoll, it leaves its timespec alone.
  if (kUnit == Unit::kTimespec) {
    services.get<FileEvents>().waitUntil(thread, clocks.deadline(thread, time), "polling files",
                                         false, [&] { return epoll->readiness() != 0; });
  } else {
    Timeout(thread, services, kUnit, time).wait([&] { return epoll->readiness(); });
  }
  const std::vector<epoll_event> events = epoll->takeEvents(most);
  thread.memory().copyOut(buffer, events.data(), events.size() * sizeof(epoll_event));
  return static_cast<int>(events.size());
}

template <Unit kUnit>
int waitForEventsWithMask(Thread& thread, Services& services, FileTable& files, int fd,
                          uint64_t buffer, int most, uint64_t time, uint64_t mask, uint64_t bytes) {
  blockDuringCall(thread, services, mask, bytes);
  return waitForEvents<kUnit>(thread, services, files, fd, buffer, most, time);
}

void addEpollCalls(SyscallTable& table) {
  table.add(SYS_epoll_create, [](FileTable& files, int size) {
    requireValid(size > 0);
    return files.add(std::make_shared<EpollFile>());
  });
  table.add(SYS_epoll_create1, [](FileTable& files, int flags) {
    requireValid((flags & ~O_CLOEXEC) == 0);
    return files.add(std::make_shared<EpollFile>(), flags);
  });
  table.add(SYS_epoll_ctl, [](Thread& thread, FileTable& files, FileEvents& events, int epoll,
                              int operation, int fd, uint64_t event) {
    const epoll_event wanted =
        operation == EPOLL_CTL_DEL ? epoll_event{} : thread.memory().read<epoll_event>(event);
    const std::shared_ptr<OpenFile> file = files.at(fd);
    epollAt(files, epoll)->control(operation, fd, file, wanted);
    events.notify(thread.now());
  });
  constexpr uint64_t kEpollPwait2 = 441;
  table.add(SYS_epoll_wait, waitForEvents<Unit::kMilliseconds>);
  table.add(SYS_epoll_pwait, waitForEventsWithMask<Unit::kMilliseconds>);
  table.add(kEpollPwait2, waitForEventsWithMask<Unit::kTimespec>);
}

void makePipe(Thread& thread, Services& services, uint64_t buffer, int flags) {
  requireValid((flags & ~(O_CLOEXEC | O_NONBLOCK)) == 0);
  auto& files = services.get<FileTable>();
  const int first = files.lowestFree();
  thread.memory().write(buffer, std::array{first, files.lowestFree(first + 1)});
  const auto pipe =
      std::make_shared<PipeEnd::Pipe>(PipeEnd::Pipe{services.get<KernelVolume>().newInode()});
  for (const int access : {O_RDONLY, O_WRONLY}) {
    files.add(std::make_shared<PipeEnd>(flags | access, pipe, services.get<FileEvents>(),
                                        services.get<Signals>()),
              flags);
  }
}

int makeEvent(FileTable& files, FileEvents& events, unsigned count, int flags) {
  requireValid((flags & ~(EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)) == 0);
  return files.add(std::make_shared<EventFile>(flags & EFD_NONBLOCK, events, count,
                                               (flags & EFD_SEMAPHORE) != 0),
                   flags);
}

}  // namespace

void addWaitingCalls(SyscallTable& table) {
  addEpollCalls(table);
  table.add(SYS_pipe2, makePipe);
  table.add(SYS_pipe, [](Thread& thread, Services& services, uint64_t buffer) {
    makePipe(thread, services, buffer, 0);
  });
  table.add(SYS_eventfd2, makeEvent);
  table.add(SYS_eventfd, [](FileTable& files, FileEvents& events, unsigned count) {
    return makeEvent(files, events, count, 0);
  });
  table.add(SYS_poll, pollFiles<Unit::kMilliseconds>);
  table.add(SYS_ppoll, [](Thread& thread, Services& services, FileTable& files, uint64_t list,
                          unsigned count, uint64_t time, uint64_t mask, uint64_t bytes) {
    blockDuringCall(thread, services, mask, bytes);
    return pollFiles<Unit::kTimespec>(thread, services, files, list, count, time);
  });
  table.add(SYS_select, selectFiles<Unit::kTimeval>);
  table.add(SYS_pselect6,
            [](Thread& thread, Services& services, FileTable& files, int count, uint64_t reads,
               uint64_t writes, uint64_t exceptions, uint64_t time, uint64_t mask) {
              if (mask != 0) {
                const auto [set, bytes] = thread.memory().read<std::array<uint64_t, 2>>(mask);
                blockDuringCall(thread, services, set, bytes);
              }
              return selectFiles<Unit::kTimespec>(thread, services, files, count, reads, writes,
                                                  exceptions, time);
            });
}

}  // namespace sspsim::engine
