#pragma once

#include <algorithm>
#include <vector>

#include "persist/flat_map.h"
#include "persist/types.h"

namespace sspsim {

// Names a page in a TLB. Volatile pages take entries too, under numbers of the host's choosing.
enum class TlbKey : uint64_t {};
constexpr TlbKey heapKey(Page page) { return TlbKey{raw(page) << 1 | 1}; }
constexpr TlbKey volatileKey(uint64_t number) { return TlbKey{number << 1}; }
constexpr bool inHeap(TlbKey key) { return (raw(key) & 1) != 0; }
constexpr Page pageOf(TlbKey key) { return Page{raw(key) >> 1}; }

// The wide entry of the SSP paper. Other designs leave `current` at zero, and so use one frame.
struct TlbEntry {
  static constexpr TlbKey kUnused{~uint64_t{1}};

  NvAddr locate(Line line) const {
    return addressOf(frames[current >> indexOf(line) & 1], indexOf(line));
  }

  TlbKey key = kUnused;
  bool firstLevel = false;
  uint64_t lastUse = 0;
  Cycle ready = 0;  // When the fill ends, for a host that keeps time by stamps.
  std::array<Frame, 2> frames{};
  uint64_t current = 0;
  uint64_t updated = 0;   // Lines that the open section may store to without asking.
  uint64_t flipping = 0;  // Lines whose accesses must wait: a flip is on its way to this entry.
};

// One or two levels, each fully associative and least recently used. The second includes the first.
class Tlb {
 public:
  Tlb(size_t firstLevel, size_t entries) : entries_(entries), firstLevelSize_(firstLevel) {}

  // Null unless it is in the first level.
  [[gnu::always_inline]] TlbEntry* access(TlbKey key) {
    TlbEntry* entry = &entries_[hints_[raw(key) % hints_.size()]];
    if (__builtin_expect(entry->key != key, 0) && (entry = findAndHint(key)) == nullptr)
      return nullptr;
    if (!entry->firstLevel) return nullptr;
    entry->lastUse = ++uses_;
    return entry;
  }

  // In either level. Does not count as a use.
  TlbEntry* find(TlbKey key) {
    const uint16_t* index = indices_.find(key);
    return index != nullptr ? &entries_[*index] : nullptr;
  }

  TlbEntry& victim() {
    TlbEntry* oldest = entries_.data();
    uint64_t earliest = oldest->lastUse;
    for (TlbEntry& entry : entries_) {
      oldest = entry.lastUse < earliest ? &entry : oldest;
      earliest = std::min(earliest, entry.lastUse);
    }
    return *oldest;
  }

  void install(TlbEntry& entry, TlbKey key) {
    entry.key = key;
    indices_[key] = static_cast<uint16_t>(&entry - entries_.data());
    promote(entry);
  }

  void promote(TlbEntry& entry) {
    entry.firstLevel = true;
    entry.lastUse = ++uses_;
    if (firstLevelSize_ == entries_.size()) return;
    firstLevel_.push_back(indices_[entry.key]);
    if (firstLevel_.size() <= firstLevelSize_) return;
    demote(
        entries_[*std::min_element(firstLevel_.begin(), firstLevel_.end(), [this](auto a, auto b) {
          return entries_[a].lastUse < entries_[b].lastUse;
        })]);
  }

  void remove(TlbEntry& entry) {
    demote(entry);
    indices_.erase(entry.key);
    entry = TlbEntry{};
  }

 private:
  [[gnu::noinline]] TlbEntry* findAndHint(TlbKey key) {
    const uint16_t* index = indices_.find(key);
    return index != nullptr ? &entries_[hints_[raw(key) % hints_.size()] = *index] : nullptr;
  }
  void demote(TlbEntry& entry) {
    entry.firstLevel = false;
    firstLevel_.erase(std::remove(firstLevel_.begin(), firstLevel_.end(), &entry - entries_.data()),
                      firstLevel_.end());
  }

  std::vector<TlbEntry> entries_;
  size_t firstLevelSize_;
  std::vector<uint16_t> firstLevel_;  // Kept only if there are two levels.
  FlatMap<TlbKey, uint16_t> indices_;
  std::array<uint16_t, 512> hints_{};  // Where a key was last found; spares the hash look-up.
  uint64_t uses_ = 0;
};

}  // namespace sspsim
