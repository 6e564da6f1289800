#include "persist/recovery.h"

#include <ssp_abi.h>

#include <utility>

#include "persist/overflow_log.h"

namespace sspsim {
namespace {

// The log names heap offsets, not frames, because pages move while it is open.
void recoverFallbackLog(const RecoveredHeap& heap, const Layout& layout, RecoveryIo& io) {
  const auto word = [&](uint64_t offset) {
    return heap.read(lineAt(offset))[offset % kLineBytes / kWordBytes];
  };
  const uint64_t count = word(SSP_LOG_COUNT);
  if (count == 0) return;
  if (count > SSP_LOG_ENTRIES) throw RunFailed("the fall-back log's length is corrupt");
  for (uint64_t entry = count; entry-- > 0;) {
    const uint64_t offset = word(SSP_LOG_TABLE + entry * kWordBytes);
    if (offset >= layout.heapBytes()) throw RunFailed("the fall-back log points outside the heap");
    const LineData old = heap.read(lineAt(SSP_LOG_DATA + entry * kLineBytes));
    io.write(heap.locate(lineAt(offset)), old);
  }
  io.barrier();
  io.writeWord(heap.locate(lineAt(SSP_LOG_COUNT)) + SSP_LOG_COUNT % kLineBytes, 0);
  io.barrier();
}

}  // namespace

void RecoveryIo::writeWord(NvAddr address, uint64_t word) {
  LineData data = read(lineStart(address));
  if (std::exchange(data[wordOf(address)], word) != word) write(lineStart(address), data);
}

RecoveredHeap::RecoveredHeap(const Layout& layout, RecoveryIo& io, ShadowFrames shadows)
    : layout_(layout), io_(io), shadows_(std::move(shadows)) {
  for (const ShadowFrame& frame : shadows_) {
    if (frame.bitmap != 0) split_.push_back(frame);
  }
}

NvAddr RecoveredHeap::locate(Line line) const {
  const Frame home = Layout::decodeEntry(pageOf(line), io_.readWord(layout_.entryOf(pageOf(line))));
  for (const ShadowFrame& split : split_) {
    if (split.home == home && (split.bitmap & bitOf(line)) != 0) {
      return addressOf(split.shadow, indexOf(line));
    }
  }
  return addressOf(home, indexOf(line));
}

RecoveredHeap recoverHeap(const Recovery& design, const Layout& layout, RecoveryIo& io) {
  RecoveredHeap heap(layout, io, design.run(io));
  OverflowLog::recover(heap, layout, io);
  recoverFallbackLog(heap, layout, io);
  return heap;
}

}  // namespace sspsim
