#pragma once

#include <map>
#include <memory>

#include "engine/modules/pmo/stored_object.h"
#include "engine/modules/pmo/workers.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

class Objects;

// An attached object: its shadow pages, their faults and predictions, and psync.
class Attachment : public Pager, public std::enable_shared_from_this<Attachment> {
 public:
  using Snapshot = std::vector<std::pair<uint64_t, const PageData*>>;

  Attachment(Process& process, Objects& objects, Thread& thread, std::string name, std::string key);

  std::optional<Translation> translate(uint64_t address, unsigned needed) override;

  // Lets the program at it, after an attach or a close.
  void open(Thread& thread, bool writable);
  // Returns once the access is worth another try, or with the reason why it is not.
  std::optional<std::string> fault(Thread& thread, uint64_t address, unsigned needed);
  void psync(Thread& thread);
  // Takes its pages from the program, whose accesses then wait for open or release.
  void withdraw(Thread& thread);
  void release(Thread& thread);
  // After withdraw: ends the session and frees the shadows.
  void close(Thread& thread);

  // For crash search: a page as a read would find it, or null if that would fault.
  const PageData* peek(Thread& thread, uint64_t page);
  bool writable() const { return writable_; }

  const std::string name, key;
  Vault vault;
  unsigned holders = 0;  // Attaches that await their detach.

 private:
  struct Shadow {
    enum class State : uint8_t { kWanted, kLoading, kReady, kMapped, kDamaged };
    State state = State::kWanted;
    bool dirty = false, late = false;
    uint64_t predictedIn = 0;  // The region of stats that counts the prediction, if there was one.
    GuestAddr frame{};
  };
  enum class Phase : uint8_t { kWithdrawn, kOpen, kReleased };

  void load(Thread& thread, uint64_t page);
  void predict(Thread& thread, uint64_t after);
  void map(Shadow& shadow);
  std::vector<Vault::Shadow> freeze(Thread& thread);
  void changed(Thread& thread);

  Process& process_;
  Objects& objects_;
  const ObjectOptions& options_;
  std::map<uint64_t, Shadow> shadows_;
  std::vector<uint64_t> dirty_;
  Waiters waiters_;
  Phase phase_ = Phase::kWithdrawn;
  bool writable_ = false, syncing_ = false, frozen_ = false;
  unsigned loading_ = 0;
};

}  // namespace sspsim::engine
