// One run of a software design, as crash search records it and walks through it.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/crash/software/contents.h"
#include "engine/crash/software/isolation.h"
#include "engine/crash/software/object_model.h"
#include "engine/sim/simulation.h"
#include "persist/power_cut.h"

namespace sspsim::engine {

// What recovery must show: the acknowledged transactions, and all or none of each that is in doubt.
struct Promise {
  Contents contents;
  std::vector<std::pair<uint64_t, Transaction>> inDoubt;  // With its thread, in order of rt_commit.
  ObjectPromises objects;
};

struct History {
  enum class Kind : uint8_t {
    kStored,    // subject: a word's heap offset.
    kFlushing,  // subject: a line.
    kFenced,
    kRoot,        // subject, value: its address and size.
    kCommitting,  // subject: a thread. value: an index into `transactions`.
    kAcknowledged,
    kOpened,
    kChanging,  // value: an index into `changes`.
    kChanged,
    // Where the power may be cut. value: the cycle.
    kFencePoint,
    kStorePoint,
    kAcknowledgementPoint,
    kExitPoint,
  };
  struct Event {
    Kind kind;
    uint8_t core;
    uint64_t subject, value;
  };

  LineStore nvram;  // At the start.
  // At the start; and once rt_open has settled what an earlier crash left in doubt.
  Promise promise;
  std::optional<Contents> recovered;
  std::deque<Event> events;
  std::deque<Transaction> transactions;
  std::deque<ObjectChange> changes;
  uint64_t points = 0, recoveryPoints = 0;
};

// Writes a history. It throws PowerLost once it has `mostPoints` after recovery.
class Historian : public HeapObserver, public Witness, public ObjectWitness {
 public:
  Historian(Simulation& simulation, History& history, uint64_t mostPoints);

  void exited() { point(History::Kind::kExitPoint); }

  void stored(CoreId core, uint64_t word, uint64_t value) override;
  void flushing(CoreId core, Line line) override;
  void fenced(CoreId core) override;
  void ringing(CoreId /*core*/, ssp_doorbell /*bell*/, uint64_t /*value*/) override {}
  void rung(CoreId /*core*/, ssp_doorbell /*bell*/) override {}
  // Objects are followed by their bytes, so their runtime need tell nothing.
  host_role role() const override { return followsObjects_ ? HOST_RUN : HOST_RECORD; }
  void noted(Thread& thread, host_note note) override;
  void speculating(Thread& thread) override { kept_[thread.id] = open_[thread.id].size(); }
  void rolledBack(Thread& thread) override { open_[thread.id].resize(kept_[thread.id]); }
  void asked(Thread& thread, host_request& request) override;
  void creating(const std::string& name, const std::string& key, uint64_t size) override;
  void destroying(const std::string& name) override;
  void syncing(const std::string& name, const Attachment::Snapshot& pages) override;
  void done(const std::string& name) override;
  void attached() override { recovering_ = false; }

 private:
  void add(History::Kind kind, CoreId core, uint64_t subject, uint64_t value = 0);
  void point(History::Kind kind);
  void read(Thread& thread, const host_request& request);
  void begin(ObjectChange change);

  Simulation& simulation_;
  History& history_;
  const uint64_t mostPoints_;
  const bool cachesDrain_, followsObjects_;
  bool recovering_;
  uint64_t bytes_ = 0, flushingCores_ = 0;
  ReadAudit audit_;
  std::set<uint64_t> running_;            // Threads from rt_begin until rt_commit returns.
  std::map<uint64_t, Transaction> open_;  // By thread.
  std::map<uint64_t, size_t> kept_;       // How much of that came before its hardware transaction.
  std::map<std::string, std::optional<ObjectContents>> objects_;  // After the acknowledged changes.
  std::map<std::string, size_t> changing_;
};

// Walks a history. A store is sure to survive once a core has flushed its line and then fenced.
// Until then it may or may not, whatever the timing did, but stores to one line land in order.
class Walker {
 public:
  struct State {
    std::vector<LineWrite> landed;  // On top of what is sure.
    std::vector<std::string> story;
    uint64_t digest;  // Of the bytes and the promise.
  };

  Walker(const History& history, const Settings& settings);

  // Moves on to that point, counted from 1. Throws CheckFailed if the allocator has gone wrong.
  void seek(uint64_t point);
  Cycle cycle() const { return history_.events[next_ - 1].value; }
  std::string kindOfPoint() const;
  bool anyUnfenced() const { return !unfenced_.empty(); }
  const Promise& promise() const { return promise_; }

  // A given point and subset always mean the same state.
  State cut(uint64_t subset) const;
  LineStore bytesOf(const State& state) const;

 private:
  struct Store {
    uint64_t event, value;
    unsigned word;
  };
  using Stores = std::vector<Store>;

  void apply(const History::Event& event);
  void secure(Line line, uint64_t beforeEvent);
  void acknowledge(uint64_t thread);
  size_t recentOf(const std::vector<std::pair<Line, const Stores*>>& latestFirst) const;
  LineData after(Line line, const Stores& stores, size_t count) const;

  const History& history_;
  const Domain domain_;
  const uint64_t seed_;
  LineStore sure_;
  Promise promise_;
  std::map<Line, Stores> unfenced_;
  std::array<std::vector<std::pair<Line, uint64_t>>, kMaxCores> flushes_;
  size_t next_ = 0;
  uint64_t point_ = 0, digest_ = 0;
};

}  // namespace sspsim::engine
