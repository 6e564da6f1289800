#include "engine/machine/heap_view.h"

#include "persist/errors.h"

namespace sspsim::engine {

HeapView::HeapView(uint8_t* bytes, unsigned cores, bool checkOwners)
    : bytes_(bytes), checkOwners_(checkOwners), sections_(cores) {}

void HeapView::checkLoad(GuestAddr address, unsigned size, const LineData& simulated) const {
  uint64_t expected = 0, found = 0;
  std::memcpy(&expected, bytes_ + heapOffset(address), size);
  std::memcpy(&found, bytesOf(simulated) + raw(address) % kLineBytes, size);
  if (found != expected) {
    throw CheckFailed("a load of " + hex(SSP_HEAP_BASE + heapOffset(address)) + " reads " +
                      hex(found) + " through the simulated caches, but the guest has " +
                      hex(expected));
  }
}

void HeapView::follow(CoreId core, GuestAddr address, unsigned size, uint64_t value,
                      StoreKind kind) {
  const Line stored = heapLine(address);
  const uint64_t self = uint64_t{1} << core;
  if (const uint64_t* writers = checkOwners_ ? writers_.find(stored) : nullptr) {
    if (*writers != self) {
      throw CheckFailed("I2: a store to " + hex(SSP_HEAP_BASE + heapOffset(address)) +
                        " got into a line that another open section has written");
    }
  }
  if (sections_[core].open) {
    uint64_t& writers = writers_[stored];
    if ((writers & self) == 0) sections_[core].before.emplace_back(stored, line(stored));
    writers |= self;
    sections_[core].latest = stored;
  }
  if (observer_ == nullptr) return;
  LineData after = line(stored);
  const unsigned offset = raw(address) % kLineBytes;
  std::memcpy(bytesOf(after) + offset, &value, size);
  for (unsigned word = offset / kWordBytes; word <= (offset + size - 1) / kWordBytes; ++word) {
    observer_->stored(core, raw(stored) * kLineBytes + uint64_t{word} * kWordBytes, after[word],
                      kind);
  }
}

void HeapView::ringing(CoreId core, ssp_doorbell bell, uint64_t value, bool overflowed) {
  if (bell == SSP_BELL_END && overflowed) bell = SSP_BELL_ABORT;
  if (observer_ != nullptr) observer_->ringing(core, bell, value);
  Section& section = sections_[core];
  if (bell == SSP_BELL_BEGIN) section.open = true;
  if (bell != SSP_BELL_END && bell != SSP_BELL_ABORT) return;
  for (const auto& [written, before] : section.before) {
    if (bell == SSP_BELL_ABORT) {
      willChange(GuestAddr{kPersistentBase + raw(written) * kLineBytes});
      line(written) = before;
    }
    if ((writers_[written] &= ~(uint64_t{1} << core)) == 0) writers_.erase(written);
  }
  section.before.clear();
  section.latest = kNoLine;
  section.open = false;
}

}  // namespace sspsim::engine
