#include "engine/os/paging/kernel_memory.h"

#include <algorithm>

namespace sspsim::engine {

void KernelMemory::read(Thread& thread, GuestAddr from, void* to, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const GuestAddr at = from + done;
    const uint64_t part = std::min(bytes - done, kLineBytes - raw(at) % kLineBytes);
    if (clock_.timed()) thread.core().load(Block::kNoUop, {at, {}, 1});
    std::memcpy(static_cast<uint8_t*>(to) + done, space_.toRead(at, part), part);
    done += part;
  }
}

void KernelMemory::write(Thread& thread, GuestAddr to, const void* from, uint64_t bytes) {
  for (uint64_t done = 0; done < bytes;) {
    const GuestAddr at = to + done;
    const uint64_t part = std::min(bytes - done, kWordBytes - raw(at) % kWordBytes);
    const Access access{at, {}, static_cast<unsigned>(part)};
    uint64_t value = 0;
    std::memcpy(&value, static_cast<const uint8_t*>(from) + done, part);
    space_.touch(at);
    if (clock_.timed()) {
      thread.core().store(Block::kNoUop, access, value);
    } else {
      heap_.willStore(thread.core().id(), access, value);
    }
    std::memcpy(space_.toReplace(at, part), &value, part);
    space_.wrote(at, part);
    done += part;
  }
}

void KernelMemory::zero(Thread& thread, GuestAddr start, uint64_t bytes) {
  static constexpr LineData kZeros{};
  for (uint64_t done = 0; done < bytes;) {
    const GuestAddr at = start + done;
    const uint64_t unit = space_.blank(at) ? kPageBytes : kLineBytes;
    const uint64_t part = std::min(bytes - done, unit - raw(at) % unit);
    if (unit == kLineBytes) space_.willRead(at, part);
    if (unit == kLineBytes && std::memcmp(space_.toReplace(at, part), kZeros.data(), part) != 0) {
      write(thread, at, kZeros.data(), part);
    }
    done += part;
  }
}

void KernelMemory::readPage(Thread& thread, GuestAddr from, Cycle work) {
  if (!clock_.timed()) return;
  for (uint64_t offset = 0; offset < kPageBytes; offset += kLineBytes) {
    thread.core().load(Block::kNoUop, {from + offset, {}, kWordBytes});
    thread.core().compute(work);
  }
  thread.advanceTo(thread.core().now() + work);  // No micro-op waits for the last line.
}

void KernelMemory::copyPage(Thread& thread, std::optional<GuestAddr> from, Cycle work, GuestAddr to,
                            const LineStore::PageData& bytes, Stores stores) {
  if (inHeap(to)) space_.touch(to);
  for (uint64_t offset = 0; offset < kPageBytes; offset += kLineBytes) {
    const LineData line = bytes[offset / kLineBytes];
    if (clock_.timed()) {
      if (from) thread.core().load(Block::kNoUop, {*from + offset, {}, kWordBytes});
      thread.core().compute(work);
      thread.core().storeLine(to + offset, line, stores == Stores::kStreaming);
    }
    std::memcpy(space_.toReplace(to + offset, kLineBytes), line.data(), kLineBytes);
  }
  space_.wrote(to, kPageBytes);
}

bool KernelMemory::durable(GuestAddr line) const {
  Nvram& nvram = machine_.hardware().nvram();
  const NvAddr address = nvAddress(machine_.cachedAs(heapLine(line)));
  const LineData& kept = nvram.array().read(raw(address));
  return nvram.read(address) == kept &&
         std::memcmp(space_.bytes(line), kept.data(), kLineBytes) == 0;
}

void KernelMemory::flush(Thread& thread, GuestAddr start, uint64_t bytes) {
  if (!clock_.timed() || machine_.hardware().nvram().cachesAreDurable()) return;
  const uint64_t end = raw(start) + bytes;
  for (uint64_t first = raw(start) / kLineBytes * kLineBytes, last = 0; first < end; first = last) {
    last = std::min(end, roundUp(first + 1, kPageBytes));
    if (space_.blank(GuestAddr{first})) continue;
    uint64_t line = first;
    while (line < last && durable(GuestAddr{line})) line += kLineBytes;
    const bool clean = line >= last;
    for (line = first; line < last; line += kLineBytes) {
      if (clean) {
        heap_.flushing(thread.core().id(), heapLine(GuestAddr{line}), FlushKind::kKernels);
      } else {
        thread.core().flush(Block::kNoUop, GuestAddr{line});
      }
    }
  }
}

}  // namespace sspsim::engine
