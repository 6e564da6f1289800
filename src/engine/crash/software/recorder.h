#pragma once

#include <map>
#include <set>

#include "engine/crash/software/history.h"
#include "engine/crash/software/isolation.h"
#include "engine/modules/pmo/observer.h"
#include "engine/modules/runtime/notes.h"
#include "engine/sim/simulation.h"

namespace sspsim::engine {

// Writes a history. It throws PowerLost once it has `mostPoints` after recovery.
class HistoryRecorder : public HeapObserver, public RuntimeObserver, public ObjectObserver {
 public:
  HistoryRecorder(Simulation& simulation, History& history, uint64_t mostPoints);

  void exited() { point(History::Kind::kExitPoint); }

  void stored(CoreId core, uint64_t word, uint64_t value) override;
  void flushing(CoreId core, Line line) override;
  void fenced(CoreId core) override;
  void ringing(CoreId /*core*/, ssp_doorbell /*bell*/, uint64_t /*value*/) override {}
  void rung(CoreId /*core*/, ssp_doorbell /*bell*/) override {}
  // Objects are followed by their bytes, so their runtime need tell nothing.
  host_role role() const override { return followsObjects_ ? HOST_RUN : HOST_RECORD; }
  void noted(Thread& thread, host_note note) override;
  void speculating(Thread& thread) override {
    beforeSpeculation_[thread.id()] = open_[thread.id()].size();
  }
  void rolledBack(Thread& thread) override {
    open_[thread.id()].resize(beforeSpeculation_[thread.id()]);
  }
  void asked(Thread& thread, host_request& request) override;
  void creating(const std::string& name, const std::string& key, uint64_t size) override;
  void destroying(const std::string& name) override;
  void syncing(const std::string& name, const Snapshot& pages) override;
  void done(const std::string& name) override;
  void attached() override { recovering_ = false; }

 private:
  void add(History::Kind kind, CoreId core, uint64_t subject, uint64_t value = 0);
  void point(History::Kind kind);
  void read(Thread& thread, const host_request& request);
  void begin(ObjectChange change);

  Machine& machine_;
  const GuestClock& clock_;
  History& history_;
  const uint64_t mostPoints_;
  const bool cachesDrain_, followsObjects_;
  bool recovering_;
  uint64_t bytes_ = 0, flushingCores_ = 0;
  ReadAudit audit_;
  std::set<uint64_t> running_;            // Threads from rt_begin until rt_commit returns.
  std::map<uint64_t, Transaction> open_;  // By thread.
  std::map<uint64_t, size_t>
      beforeSpeculation_;  // How much of that came before its hardware transaction.
  std::map<std::string, std::optional<ObjectContents>> objects_;  // After the acknowledged changes.
  std::map<std::string, size_t> changing_;
};

}  // namespace sspsim::engine
