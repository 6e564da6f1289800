#include "engine/crash/restart/own_data.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

class OwnData {
 public:
  OwnData(const BootHeap& heap, const Restart& restart) : filesOffset_(restart.filesOffset) {
    for (uint64_t arena = SSP_LOG_END; arena < kArenasEnd; arena += SSP_ARENA_BYTES) {
      const LineData& record = heap.read(lineAt(arena));
      hasAllocator_ |= record != LineData{};
      root_ = std::max(root_, record[SSP_ARENA_ROOT / kWordBytes]);
    }
    readsRoot_ = std::any_of(restart.reads.begin(), restart.reads.end(),
                             [this](const Bytes& read) { return inRoot(read.line); });
  }

  bool holds(Line line) const {
    const uint64_t offset = raw(line) * kLineBytes;
    if (!hasAllocator_ || offset >= filesOffset_ || inRoot(line)) return true;
    // Blocks can be reached only from the root. An extent's header is the first line of a page.
    return readsRoot_ && offset >= kArenasEnd && indexOf(line) != 0;
  }

 private:
  static constexpr uint64_t kArenasEnd = SSP_LOG_END + uint64_t{SSP_ARENAS} * SSP_ARENA_BYTES;

  bool inRoot(Line line) const { return raw(pageOf(line)) - (root_ >> 32) < (root_ & UINT32_MAX); }

  const uint64_t filesOffset_;
  uint64_t root_ = 0;
  bool hasAllocator_ = false, readsRoot_ = false;
};

}  // namespace

bool readsOwnData(const History& history, const BootHeap& heap, const Restart& restart) {
  if (restart.ignoresItsPool) return false;
  const OwnData own(heap, restart);
  FlatMap<Line, uint64_t> read;
  for (const Bytes& bytes : restart.reads) {
    if (own.holds(bytes.line)) read[bytes.line] |= bytes.mask;
  }
  return std::any_of(
      history.events.begin(), history.events.end(), [&](const History::Event& event) {
        const uint64_t* mask =
            event.kind == History::Kind::kStored ? read.find(lineAt(event.subject)) : nullptr;
        return mask != nullptr && (*mask & Bytes::ofWord(wordOf(NvAddr{event.subject}))) != 0;
      });
}

}  // namespace sspsim::engine
