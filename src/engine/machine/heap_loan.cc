#include "engine/machine/heap_loan.h"

namespace sspsim::engine {
namespace {

// Copies are kept for this many changed pages, or a quarter of the heap if that is more.
constexpr uint64_t kLeastCopies = 64 * kMiB / kPageBytes, kHeapPerCopy = 4;

}  // namespace

HeapLoan::HeapLoan(Hardware& hardware, const uint8_t* flat, bool lends)
    : hardware_(hardware),
      array_(hardware.nvram().array()),
      flat_(reinterpret_cast<const LineStore::PageData*>(flat)),
      lends_(lends),
      watching_(lends),
      states_(hardware.layout().heapPages) {}

void HeapLoan::format(Page page, Frame frame) {
  array_.borrow(raw(frame), flat_[raw(page)]);
  if (!lends_) array_.page(raw(frame));
  if (std::exchange(states_[raw(page)], kLent + raw(frame)) == kUnused) ++pages_;
}

bool HeapLoan::offer(Page page) {
  const Frame frame = frameOf(hardware_.design().locate(lineOf(page, 0)));
  const LineStore::PageData* held = array_.find(raw(frame));
  if (held == nullptr || std::memcmp(held, &flat_[raw(page)], kPageBytes) != 0) return false;
  format(page, frame);
  return true;
}

void HeapLoan::recall(Page page) {
  const uint32_t state = std::exchange(states_[raw(page)], kChanged);
  if (state == kUnused) {
    ++pages_;
  } else {
    array_.page(state - kLent);
  }
  // Two tries for each new copy let their number fall again. A page with dirty lines must wait.
  const uint64_t most = std::max(kLeastCopies, pages_ / kHeapPerCopy);
  for (int tries = 0; tries < 2 && changed_.size() > most; ++tries) {
    const Page oldest = changed_.front();
    changed_.pop_front();
    if (!offer(oldest)) changed_.push_back(oldest);
  }
  changed_.push_back(page);
}

}  // namespace sspsim::engine
