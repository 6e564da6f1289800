#include "engine/os/paging/kernel_memory.h"

#include <algorithm>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

const Parameter kShootdownLatency{
    "os.shootdown_latency",
    Kind::kTime,
    3850 * kNs,
    {0, 1000 * kUs},
    "What a system call waits for a TLB shootdown, if other cores are running. With the call and "
    "one page it makes the 4 us that the ReCoW paper measured on 32 threads."};
const Parameter kShootdownHandler{"os.shootdown_handler",
                                  Kind::kTime,
                                  500 * kNs,
                                  {0, 1000 * kUs},
                                  "What a shootdown costs each core that it interrupts. An "
                                  "assumption."};
const Parameter kPageLatency{
    "os.page_latency",
    Kind::kTime,
    35 * kNs,
    {0, 1000 * kUs},
    "To remap, unmap or protect one page that is in use. A batch of 128 then costs 66 ns a page, "
    "where the ReCoW paper measured under 70."};
const Stat kShootdowns{"os.shootdowns", "shootdowns", "System calls that interrupted other cores."};
const Stat kPagesChanged{"os.pages_changed", "pages",
                         "Pages in use that were remapped, unmapped or protected."};

constexpr Cycle kRetryCycles = 100;

}  // namespace

Paging::Paging(Process& process, const Settings& settings, Stats& stats)
    : process_(process),
      stats_(stats),
      shootdownLatency_(settings.cycles(kShootdownLatency)),
      handlerLatency_(settings.cycles(kShootdownHandler)),
      pageLatency_(settings.cycles(kPageLatency)) {}

std::optional<GuestAddr> Paging::frameAt(uint64_t address) const {
  const std::optional<GuestAddr> target = process_.program.space.targetOf(address);
  return target && inHeap(*target) ? target : std::nullopt;
}

void Paging::setFrame(uint64_t page, GuestAddr frame, unsigned protection) {
  process_.program.space.mapOnto(page, kPageBytes, protection, frame);
}

void Paging::shootDown(Thread& thread) {
  AddressSpace& space = process_.program.space;
  const std::vector<GuestAddr> stale = space.takeStale(), released = space.takeReleased();
  process_.shootDown(stale);
  process_.kernel.signals.mappingsChanged();
  if (!stale.empty() && process_.timed) {
    stats_[kPagesChanged] += stale.size();
    interruptOthers(thread);
    spend(thread, stale.size() * pageLatency_);
  }
  space.recycle(released);
}

void Paging::interruptOthers(Thread& thread) {
  const auto runs = [&](const auto& other) {
    return other.get() != &thread && other->state == Thread::State::kRunning && !other->kernelBody;
  };
  const auto& threads = process_.threads();
  if (std::none_of(threads.begin(), threads.end(), runs)) return;
  ++stats_[kShootdowns];
  for (const auto& other : threads) {
    if (runs(other)) other->core->holdUntil(other->core->now() + handlerLatency_);
  }
  spend(thread, shootdownLatency_);
  // A thread finishes its block on the old translations. One that is waiting for a line might be
  // waiting for this thread's section.
  const auto behind = [&](const auto& other) {
    return runs(other) && other->tlbIsStale() && !other->inKernel && !other->parking.parked() &&
           process_.machine.hardware().describeWait(other->core->id()).empty();
  };
  while (std::any_of(threads.begin(), threads.end(), behind)) spend(thread, kRetryCycles);
}

void Paging::spend(Thread& thread, Cycle cycles) {
  if (!process_.timed) return;
  process_.advanceTo(std::max(thread.task.time, thread.core->retireUpTo(Block::kNoUop)) + cycles);
  thread.core->restartAt(thread.task.time);
}

void Paging::read(Thread& thread, GuestAddr from, void* to, uint64_t bytes) {
  AddressSpace& space = process_.program.space;
  for (uint64_t done = 0; done < bytes;) {
    const GuestAddr at = from + done;
    const uint64_t part = std::min(bytes - done, kLineBytes - raw(at) % kLineBytes);
    if (process_.timed) thread.core->load(Block::kNoUop, {at, {}, 1});
    std::memcpy(static_cast<uint8_t*>(to) + done, space.bytes(at), part);
    done += part;
  }
}

void Paging::write(Thread& thread, GuestAddr to, const void* from, uint64_t bytes) {
  AddressSpace& space = process_.program.space;
  for (uint64_t done = 0; done < bytes;) {
    const GuestAddr at = to + done;
    const uint64_t part = std::min(bytes - done, kWordBytes - raw(at) % kWordBytes);
    const Access access{at, {}, static_cast<unsigned>(part)};
    uint64_t value = 0;
    std::memcpy(&value, static_cast<const uint8_t*>(from) + done, part);
    space.touch(at);
    if (process_.timed) {
      thread.core->store(Block::kNoUop, access, value);
    } else {
      process_.storeUntimed(thread, access, value);
    }
    std::memcpy(space.bytes(at), &value, part);
    done += part;
  }
}

void Paging::readPage(Thread& thread, GuestAddr from, Cycle work) {
  if (!process_.timed) return;
  for (uint64_t offset = 0; offset < kPageBytes; offset += kLineBytes) {
    thread.core->load(Block::kNoUop, {from + offset, {}, kWordBytes});
    thread.core->compute(work);
  }
  process_.advanceTo(thread.core->now() + work);  // No micro-op waits for the last line.
}

void Paging::copyPage(Thread& thread, std::optional<GuestAddr> from, Cycle work, GuestAddr to,
                      const LineStore::PageData& bytes, Stores stores) {
  AddressSpace& space = process_.program.space;
  if (inHeap(to)) space.touch(to);
  for (uint64_t offset = 0; offset < kPageBytes; offset += kLineBytes) {
    const LineData line = bytes[offset / kLineBytes];
    if (process_.timed) {
      if (from) thread.core->load(Block::kNoUop, {*from + offset, {}, kWordBytes});
      thread.core->compute(work);
      thread.core->storeLine(to + offset, line, stores == Stores::kStreaming);
    }
    std::memcpy(space.bytes(to + offset), line.data(), kLineBytes);
  }
}

bool Paging::durable(GuestAddr line) const {
  Nvram& nvram = process_.machine.hardware().nvram();
  const NvAddr address = nvAddress(process_.machine.cachedAs(heapLine(line)));
  const LineData& kept = nvram.array().read(raw(address));
  return nvram.read(address) == kept &&
         std::memcmp(process_.program.space.bytes(line), kept.data(), kLineBytes) == 0;
}

void Paging::flush(Thread& thread, GuestAddr start, uint64_t bytes) {
  if (!process_.timed || process_.machine.hardware().nvram().cachesAreDurable()) return;
  const uint64_t end = raw(start) + bytes;
  for (uint64_t first = raw(start) / kLineBytes * kLineBytes, last = 0; first < end; first = last) {
    last = std::min(end, roundUp(first + 1, kPageBytes));
    if (process_.program.space.blank(GuestAddr{first})) continue;
    uint64_t line = first;
    while (line < last && durable(GuestAddr{line})) line += kLineBytes;
    const bool clean = line >= last;
    for (line = first; line < last; line += kLineBytes) {
      if (clean) {
        process_.heap().flushing(thread.core->id(), heapLine(GuestAddr{line}));
      } else {
        thread.core->flush(Block::kNoUop, GuestAddr{line});
      }
    }
  }
}

void Paging::fence(Thread& thread) {
  if (!process_.timed) return;
  process_.advanceTo(std::max(thread.task.time, thread.core->drain()));
  thread.core->restartAt(thread.task.time);
}

KernelLock::Held::Held(KernelLock& lock, Thread& thread) : lock_(lock) {
  while (lock.held_) lock.paging_.spend(thread, kRetryCycles);
  lock.held_ = true;
}

}  // namespace sspsim::engine
