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
  // It was cut from a superpage's entry, with no walk of its own, and has no second frame.
  bool inSuperpage = false;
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
  Tlb(size_t firstLevel, size_t entries);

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
  // The unused ones too.
  std::vector<TlbEntry>& entries() { return entries_; }

  // An unused entry, or else the least recently used.
  TlbEntry& victim();
  // The entry that must leave the first level before another can enter; null if there is room.
  TlbEntry* firstLevelVictim();
  // Takes an entry from the first level to the second.
  void demote(TlbEntry& entry);

  void install(TlbEntry& entry, TlbKey key);
  void promote(TlbEntry& entry);
  void remove(TlbEntry& entry);

 private:
  struct Link {
    uint16_t before, after;
  };

  [[gnu::noinline]] TlbEntry* findAndHint(TlbKey key) {
    const uint16_t* index = indices_.find(key);
    return index != nullptr ? &entries_[hints_[raw(key) % hints_.size()] = *index] : nullptr;
  }
  uint16_t indexOf(const TlbEntry& entry) const {
    return static_cast<uint16_t>(&entry - entries_.data());
  }
  uint16_t ends() const { return static_cast<uint16_t>(entries_.size()); }
  void link(uint16_t index, uint16_t before);
  // Takes it out of the first level or the queue.
  void detach(TlbEntry& entry);

  std::vector<TlbEntry> entries_;
  size_t firstLevelSize_;
  std::vector<uint16_t> firstLevel_;
  // All the others are in a circular queue, which starts and ends at the extra link: the unused
  // ones, and then the rest as they left the first level, which is the order of their last uses.
  std::vector<Link> links_;
  FlatMap<TlbKey, uint16_t> indices_;
  std::array<uint16_t, 512> hints_{};  // Where a key was last found; spares the hash look-up.
  uint64_t uses_ = 0;
};

}  // namespace sspsim
