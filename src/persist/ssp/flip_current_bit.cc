#include "persist/ssp/flip_current_bit.h"

namespace sspsim::ssp {
namespace {

const Stat kFlips{"ssp.flips", "messages", "flip-current-bit broadcasts."};

// The message carries the bit's new value, not a toggle, so hearing it twice does no harm.
void copyBits(uint64_t& bitmap, uint64_t from, uint64_t bits) {
  bitmap = (bitmap & ~bits) | (from & bits);
}

uint64_t keyOf(const Slot& slot, uint64_t bits) {
  return uint64_t{slot.id} * kPageLines + __builtin_ctzll(bits);
}

}  // namespace

void FlipCurrentBit::send(CoreId from, Slot& slot, uint64_t bits, Done arrived) {
  ++context_.stats[kFlips];
  copyBits(slot.target, ~slot.newest(), bits);
  context_.host.trace(Topic::kFlip, from, [&] {
    const Line first = lineOf(slot.page, __builtin_ctzll(bits));
    return "flip " + guestAddress(first) + " to " + hex(raw(slot.locate(first, slot.target)));
  });
  slot.flipping |= bits;
  ++inFlight_[keyOf(slot, bits)];
  forEachBit(slot.tlbs, [&](CoreId core) {
    TlbEntry& entry = *context_.tlbs[core].find(heapKey(slot.page));
    if (core == from) {
      copyBits(entry.current, slot.target, bits);
    } else {
      entry.flipping |= bits;
    }
  });
  context_.host.broadcast(
      from,
      [this, &slot, bits, arrived = std::move(arrived)] {
        deliver(slot, bits);
        arrived();
      },
      lineOf(slot.page, __builtin_ctzll(bits)));
}

void FlipCurrentBit::deliver(Slot& slot, uint64_t bits) {
  if (--inFlight_[keyOf(slot, bits)] != 0) return;
  inFlight_.erase(keyOf(slot, bits));
  copyBits(slot.current, slot.target, bits);
  slot.flipping &= ~bits;
  forEachBit(slot.tlbs, [&](CoreId core) {
    TlbEntry& entry = *context_.tlbs[core].find(heapKey(slot.page));
    copyBits(entry.current, slot.target, bits);
    if ((entry.flipping & bits) == 0) return;
    entry.flipping &= ~bits;
    context_.host.wake(core);
  });
}

}  // namespace sspsim::ssp
