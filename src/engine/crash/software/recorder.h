#pragma once

#include <map>
#include <set>

#include "engine/crash/software/isolation.h"
#include "engine/crash/software/promises.h"
#include "engine/crash/states/recorder.h"
#include "engine/modules/pmo/observer.h"
#include "engine/modules/runtime/notes.h"
#include "engine/sim/simulation.h"

namespace sspsim::engine {

// Writes down what a runtime, or the kernel's objects, promise the program.
class PromiseRecorder : public RuntimeObserver, public ObjectObserver {
 public:
  PromiseRecorder(Simulation& simulation, HistoryRecorder& history, Promises& promises);

  // False for a program that calls a library such as libpmemobj by itself.
  bool heardAnything() const { return followsObjects_ || askedRole_; }

  // Objects are followed by their bytes, so their runtime need tell nothing.
  host_role role() override {
    askedRole_ = true;
    return followsObjects_ ? HOST_RUN : HOST_RECORD;
  }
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
  void attached() override { history_.setRecovering(false); }

 private:
  void add(Promises::Kind kind, uint64_t subject, uint64_t value = 0);
  void acknowledged();
  void read(Thread& thread, const host_request& request);
  void begin(ObjectChange change);

  const ThreadScheduler& threads_;
  HistoryRecorder& history_;
  Promises& promises_;
  const bool followsObjects_;
  bool askedRole_ = false;
  ReadAudit audit_;
  std::set<uint64_t> running_;            // Threads from rt_begin until rt_commit returns.
  std::map<uint64_t, Transaction> open_;  // By thread.
  std::map<uint64_t, size_t>
      beforeSpeculation_;  // How much of that came before its hardware transaction.
  std::map<std::string, std::optional<ObjectContents>> objects_;  // After the acknowledged changes.
  std::map<std::string, size_t> changing_;
};

}  // namespace sspsim::engine
