#pragma once

#include <array>
#include <vector>

#include "engine/crash/common/library_calls.h"
#include "engine/crash/states/advisor.h"
#include "engine/crash/states/history.h"
#include "engine/sim/simulation.h"

namespace sspsim::engine {

// Writes a run's history. Untimed set-up is formatting, and only gives it its start.
class HistoryRecorder : public HeapObserver {
 public:
  // A section's stores become durable together at its END if `sectionsAreAtomic`, and are otherwise
  // plain ones. Unless `mostPoints` is zero, it throws PowerLost at that many after recovery.
  HistoryRecorder(Simulation& simulation, History& history, Advisor& advisor,
                  bool sectionsAreAtomic, uint64_t mostPoints);

  // For a point that no store, flush or fence makes.
  void point(History::Kind kind, CoreId core) { addPoint(kind, siteOn(core)); }
  uint64_t points() const { return history_.points(); }
  void setRecovering(bool recovering) { recovering_ = recovering; }
  // Throws BadInput once the record has grown too large.
  void charge(uint64_t bytes);

  void stored(CoreId core, uint64_t word, uint64_t value, StoreKind kind) override;
  void flushing(CoreId core, Line line, FlushKind kind) override;
  void fenced(CoreId core, Fence fence) override;
  void ringing(CoreId core, ssp_doorbell bell, uint64_t value) override;
  void rung(CoreId core, ssp_doorbell bell) override;

 private:
  struct Section {
    bool open = false, inHandler = false;
    // Whether the simulator's recovery undoes it. A program's own handler has its own recovery.
    bool recovered = false;
    std::vector<History::Event> stores;
  };
  // One execution of one instruction, or one hardware transaction's commit.
  struct Origin {
    bool operator==(const Origin& other) const {
      return std::tie(agent, block, pc, line) ==
             std::tie(other.agent, other.block, other.pc, other.line);
    }

    uint16_t agent;
    uint64_t block, pc;
    Line line;
  };

  Thread* guestOn(CoreId core) const;
  uint16_t agentOn(CoreId core, bool kernel) const;
  SiteId siteOn(CoreId core, uint64_t pc = 0);
  bool joinsLastStore(CoreId core, Line line, StoreKind kind);
  void add(const History::Event& event);
  void addPoint(History::Kind kind, SiteId site);
  void addPlainStore(History::Event store);
  void addFlush(uint16_t agent, Line line, SiteId site);
  void addFence(CoreId core, uint16_t agent, uint64_t pc);
  void commit(CoreId core);

  Machine& machine_;
  const GuestClock& clock_;
  const ThreadScheduler& threads_;
  const Program& program_;
  const HeapView& heap_;
  LibraryCalls library_;
  History& history_;
  Advisor& advisor_;
  const bool sectionsAreAtomic_, cachesDrain_;
  const uint64_t mostPoints_;
  bool recovering_ = false;
  uint64_t bytes_ = 0;
  FlatMap<uint64_t, SiteId> siteIds_;  // By checksum.
  FlatMap<uint64_t, bool> flushing_;   // The agents whose next fence will make something durable.
  FlatMap<uint64_t, bool> flushedInOrder_;  // Those with a clflush since their last fence.
  std::array<Section, kMaxCores> sections_;
  std::optional<Origin> lastStore_;
};

}  // namespace sspsim::engine
