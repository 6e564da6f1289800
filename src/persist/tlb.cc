#include "persist/tlb.h"

namespace sspsim {

Tlb::Tlb(size_t firstLevel, size_t entries)
    : entries_(entries), firstLevelSize_(firstLevel), links_(entries + 1, {ends(), ends()}) {
  for (uint16_t index = 0; index < ends(); ++index) link(index, links_[ends()].before);
}

TlbEntry& Tlb::victim() {
  const uint16_t first = links_[ends()].after;
  return first != ends() ? entries_[first] : *firstLevelVictim();
}

TlbEntry* Tlb::firstLevelVictim() {
  if (firstLevel_.size() < firstLevelSize_) return nullptr;
  // With the index in the stamp's low bits, the search needs no branch for the host to mispredict.
  constexpr unsigned kIndexBits = 16;
  uint64_t oldest = ~uint64_t{0};
  for (const uint16_t index : firstLevel_) {
    oldest = std::min(oldest, entries_[index].lastUse << kIndexBits | index);
  }
  return &entries_[static_cast<uint16_t>(oldest)];
}

void Tlb::demote(TlbEntry& entry) {
  detach(entry);
  link(indexOf(entry), links_[ends()].before);
}

void Tlb::install(TlbEntry& entry, TlbKey key) {
  entry.key = key;
  indices_[key] = indexOf(entry);
  promote(entry);
}

void Tlb::promote(TlbEntry& entry) {
  detach(entry);
  if (TlbEntry* leaving = firstLevelVictim()) demote(*leaving);
  firstLevel_.push_back(indexOf(entry));
  entry.firstLevel = true;
  entry.lastUse = ++uses_;
}

void Tlb::remove(TlbEntry& entry) {
  detach(entry);
  link(indexOf(entry), ends());
  indices_.erase(entry.key);
  entry = TlbEntry{};
}

void Tlb::link(uint16_t index, uint16_t before) {
  const uint16_t after = links_[before].after;
  links_[index] = {before, after};
  links_[before].after = links_[after].before = index;
}

void Tlb::detach(TlbEntry& entry) {
  if (entry.firstLevel) {
    entry.firstLevel = false;
    *std::find(firstLevel_.begin(), firstLevel_.end(), indexOf(entry)) = firstLevel_.back();
    firstLevel_.pop_back();
    return;
  }
  const Link own = links_[indexOf(entry)];
  links_[own.before].after = own.after;
  links_[own.after].before = own.before;
}

}  // namespace sspsim
