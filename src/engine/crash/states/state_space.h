#pragma once

#include <map>
#include <vector>

#include "engine/crash/states/boot_heap.h"
#include "engine/crash/states/history.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// Some bytes of a line, as a mask.
struct Bytes {
  static uint64_t ofWord(unsigned word) { return uint64_t{0xff} << word * kWordBytes; }
  // The same for any two lines that agree in these bytes.
  uint64_t digestOf(const LineData& data) const;

  Line line;
  uint64_t mask;
};

// One thing that a cut can leave.
struct State {
  bool othersLost = false;  // A line that is not listed has none of its unfenced stores, or all.
  FlatMap<Line, LineData> lines;
};

// Walks a history, and knows at each point which stores x86 has not yet promised to keep. The rules
// are Px86's (Raad, Wickerson, Neiger and Vafeiadis, POPL 2020):
//  - A store is durable once its line has had a clflush, or a clwb or clflushopt and then a fence
//  of
//    the same thread. A streaming store needs only the fence.
//  - Until then it may or may not survive, whatever becomes of other lines.
//  - Stores to one line survive in order. Streaming ones do so only within a word, and so do all if
//    the domain tears.
class StateSpace {
 public:
  struct Store {
    uint32_t event;
    uint64_t before;  // The word.
  };
  struct Unfenced {
    LineData durable;
    std::vector<Store> stores;
    uint8_t ordered = 0, streamed = 0;  // Masks of the words that have each kind of store.
  };

  // The heap is kept as it would be if every store so far survived.
  StateSpace(const History& history, BootHeap& heap);

  // Moves on to that point, counted from 1.
  void seek(uint64_t point);

  const History& history() const { return history_; }
  const BootHeap& heap() const { return heap_; }
  // The index of the point's own event.
  uint32_t position() const { return next_; }
  // Null if all of the line's stores are durable.
  const Unfenced* unfenced(Line line) const { return unfenced_.find(line); }
  std::vector<SiteId> sitesOfUnfenced() const;

  // The values that these words can have if their stores survive in order, newest first. Of a very
  // long list of stores only the ends are taken, and `complete` is then cleared.
  std::vector<LineData> versions(Line line, unsigned words, bool& complete) const;
  // Masks of the words whose stores are in order among themselves, and free of all others.
  std::vector<unsigned> independentWords(Line line) const;

  // Each of the lines that were stored to last has a random version. The very last is likely to be
  // whole, since that is where a commit would be.
  State randomState(Random& random) const;
  const LineData& lineIn(const State& state, Line line) const;
  // Calls visit(line, data) wherever the state may differ from the heap.
  template <typename Visit>
  void forEachLoss(const State& state, Visit visit) const {
    if (state.othersLost) {
      unfenced_.forEach([&](Line line, const Unfenced& stores) { visit(line, stores.durable); });
    }
    state.lines.forEach(visit);
  }
  LineStore bytesOf(const State& state) const;

 private:
  void apply(const History::Event& event);
  void store(const History::Event& event);
  // Takes the stores that are `settled` off the line's list.
  template <typename Test>
  void settle(Line line, Test settled);
  void persist(Line line, uint32_t beforeEvent);
  void classify(Unfenced& line, const History::Event& store) const;

  const History& history_;
  BootHeap& heap_;
  uint32_t next_ = 0;
  FlatMap<Line, Unfenced> unfenced_;
  std::map<uint16_t, std::vector<uint32_t>> flushes_;  // By agent, the events that await a fence.
};

}  // namespace sspsim::engine
