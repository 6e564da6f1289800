// The system calls that read the clocks, sleep, and set timers.
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/times.h>

#include "engine/os/files/file_table.h"
#include "engine/os/files/pipes.h"
#include "engine/os/signals/signal_timers.h"
#include "engine/os/syscalls/linux_calls.h"

namespace sspsim::engine {
namespace {

using ClockKind = Clocks::Id::Kind;
using Setting = Timers::Setting;

// The kernel's time counts as the program's own, and there are no children.
void getUsage(Thread& thread, Clocks& clocks, AddressSpace& space, int who, uint64_t buffer) {
  requireValid(who == RUSAGE_SELF || who == RUSAGE_THREAD || who == RUSAGE_CHILDREN);
  rusage usage{};
  if (who != RUSAGE_CHILDREN) {
    const ClockKind kind = who == RUSAGE_SELF ? ClockKind::kProcess : ClockKind::kThread;
    usage.ru_utime = timevalOf(clocks.read({kind, thread.id()}, thread.now()));
    usage.ru_maxrss = static_cast<int64_t>(space.mostResidentPages() * kPageBytes / kKiB);
  }
  thread.memory().write(buffer, usage);
}

void addClockCalls(SyscallTable& table) {
  table.add(SYS_clock_gettime, [](Thread& thread, Clocks& clocks, int id, uint64_t buffer) {
    thread.memory().write(buffer,
                          timespecOf(clocks.read(clocks.identify(thread, id), thread.now())));
  });
  table.add(SYS_clock_getres, [](Thread& thread, Clocks& clocks, int id, uint64_t buffer) {
    clocks.identify(thread, id);
    thread.memory().writeUnlessNull(buffer, timespec{0, 1});
  });
  table.add(SYS_gettimeofday, [](Thread& thread, Clocks& clocks, uint64_t buffer, uint64_t zone) {
    thread.memory().writeUnlessNull(buffer, timevalOf(clocks.read({}, thread.now())));
    thread.memory().writeUnlessNull(zone, uint64_t{0});
  });
  table.add(SYS_time, [](Thread& thread, Clocks& clocks, uint64_t buffer) {
    const time_t seconds = clocks.wallTime(thread).tv_sec;
    thread.memory().writeUnlessNull(buffer, seconds);
    return seconds;
  });
  table.add(SYS_times, [](Thread& thread, Clocks& clocks, uint64_t buffer) {
    const auto ticks = [&](ClockKind kind) {
      return static_cast<clock_t>(clocks.read({kind}, thread.now()) / Clocks::kTick);
    };
    thread.memory().writeUnlessNull(buffer, tms{ticks(ClockKind::kProcess), 0, 0, 0});
    return ticks(ClockKind::kWall);
  });
  table.add(SYS_getrusage, getUsage);
}

void sleepOn(Thread& thread, ThreadScheduler& threads, Clocks& clocks, int clock, int flags,
             uint64_t time, uint64_t remainder) {
  const ClockKind kind = clocks.identify(thread, clock).kind;
  if (kind != ClockKind::kWall) throw SyscallError{kind == ClockKind::kThread ? EINVAL : ENOTSUP};
  if (time == 0) throw SyscallError{EFAULT};
  const bool absolute = (flags & TIMER_ABSTIME) != 0;
  const Cycle until = clocks.deadline(thread, time, absolute);
  while (thread.now() < until) {
    if (thread.signals().due && !absolute) {
      thread.memory().writeUnlessNull(remainder, timespecOf(clocks.timeLeft(thread, until)));
    }
    threads.sleepInterruptibly(thread, until, "asleep", false);
  }
}

// A time that is not zero never reads as zero.
itimerval itimervalOf(Setting setting) {
  return {timevalOf(setting.interval),
          timevalOf(setting.value != 0 ? std::max(setting.value, kMicrosecond) : 0)};
}

void addIntervalTimerCalls(SyscallTable& table) {
  table.add(SYS_alarm, [](Thread& thread, Timers& timers, SignalTimers& all, unsigned seconds) {
    const Nanoseconds left =
        timers.set(all.intervalTimer(ITIMER_REAL), {seconds * kSecond}, false, thread.now()).value;
    return left != 0 ? std::max<uint64_t>((left + kSecond / 2) / kSecond, 1) : 0;
  });
  table.add(SYS_getitimer,
            [](Thread& thread, Timers& timers, SignalTimers& all, unsigned which, uint64_t buffer) {
              const Setting setting = timers.get(all.intervalTimer(which), thread.now());
              thread.memory().write(buffer, itimervalOf(setting));
            });
  table.add(SYS_setitimer, [](Thread& thread, Timers& timers, SignalTimers& all, unsigned which,
                              uint64_t wanted, uint64_t old) {
    const itimerval given = wanted != 0 ? thread.memory().read<itimerval>(wanted) : itimerval{};
    Setting setting{nanosecondsOf(given.it_value), nanosecondsOf(given.it_interval)};
    if (setting.value == 0) setting.interval = 0;
    const Setting before = timers.set(all.intervalTimer(which), setting, false, thread.now());
    thread.memory().writeUnlessNull(old, itimervalOf(before));
  });
}

void addPosixTimerCalls(SyscallTable& table) {
  table.add(SYS_timer_create, [](Thread& thread, Clocks& clocks, SignalTimers& all, int clock,
                                 uint64_t event, uint64_t buffer) {
    std::optional<sigevent> given;
    if (event != 0) given = thread.memory().read<sigevent>(event);
    thread.memory().write(buffer, all.create(clocks.identify(thread, clock), given));
  });
  table.add(SYS_timer_settime, [](Thread& thread, Timers& timers, SignalTimers& all, int id,
                                  int flags, uint64_t wanted, uint64_t old) {
    Setting setting = Setting::of(thread.memory().read<itimerspec>(wanted));
    if (setting.value == 0) setting.interval = 0;
    const Setting before =
        timers.set(*all.at(id).timer, setting, (flags & TIMER_ABSTIME) != 0, thread.now());
    thread.memory().writeUnlessNull(old, before.spec());
  });
  table.add(SYS_timer_gettime,
            [](Thread& thread, Timers& timers, SignalTimers& all, int id, uint64_t buffer) {
              thread.memory().write(buffer, timers.get(*all.at(id).timer, thread.now()).spec());
            });
  table.add(SYS_timer_getoverrun, [](SignalTimers& all, int id) { return all.at(id).overruns; });
  table.add(SYS_timer_delete, &SignalTimers::remove);
}

std::shared_ptr<TimerFile> timerAt(const FileTable& files, int fd) {
  auto file = std::dynamic_pointer_cast<TimerFile>(files.at(fd));
  requireValid(file != nullptr);
  return file;
}

void addTimerFileCalls(SyscallTable& table) {
  table.add(SYS_timerfd_create, [](FileTable& files, FileEvents& events, Timers& timers, int clock,
                                   int flags) {
    requireValid((clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC || clock == CLOCK_BOOTTIME) &&
                 (flags & ~(TFD_CLOEXEC | TFD_NONBLOCK)) == 0);
    return files.add(std::make_shared<TimerFile>(flags, events, timers), flags);
  });
  table.add(SYS_timerfd_settime, [](Thread& thread, FileTable& files, Timers& timers, int fd,
                                    int flags, uint64_t wanted, uint64_t old) {
    const Setting setting = Setting::of(thread.memory().read<itimerspec>(wanted));
    const std::shared_ptr<TimerFile> file = timerAt(files, fd);
    file->forgetExpiries();
    const Setting before =
        timers.set(file->timer(), setting, (flags & TFD_TIMER_ABSTIME) != 0, thread.now());
    thread.memory().writeUnlessNull(old, before.spec());
  });
  table.add(SYS_timerfd_gettime,
            [](Thread& thread, FileTable& files, Timers& timers, int fd, uint64_t buffer) {
              const Setting setting = timers.get(timerAt(files, fd)->timer(), thread.now());
              thread.memory().write(buffer, setting.spec());
            });
}

}  // namespace

void addTimeCalls(SyscallTable& table) {
  addClockCalls(table);
  addIntervalTimerCalls(table);
  addPosixTimerCalls(table);
  addTimerFileCalls(table);
  table.add(SYS_clock_nanosleep, sleepOn);
  table.add(SYS_nanosleep, [](Thread& thread, ThreadScheduler& threads, Clocks& clocks,
                              uint64_t time, uint64_t remainder) {
    sleepOn(thread, threads, clocks, CLOCK_MONOTONIC, 0, time, remainder);
  });
}

}  // namespace sspsim::engine
