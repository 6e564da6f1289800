#pragma once

#include <map>
#include <memory>

#include "engine/modules/pmo/observer.h"
#include "engine/modules/pmo/shadow_allocator.h"
#include "engine/modules/pmo/stored_object.h"
#include "engine/modules/pmo/workers.h"
#include "engine/os/paging/shootdowns.h"
#include "engine/os/threads/side_effects.h"
#include "engine/os/threads/wait_queue.h"

namespace sspsim::engine {

// An attached object: its shadow pages, their faults and predictions, and psync.
class Attachment : public Pager, public std::enable_shared_from_this<Attachment> {
 public:
  // What all of a process's attachments share.
  struct Shared {
    const ObjectOptions& options;
    Workers workers;
    ShadowAllocator frames;
    ObjectObserver* observer = nullptr;
    uint64_t region = 1;  // Counts measured regions. A prediction is scored only in its own.
  };

  Attachment(Services& services, Shared& shared, Thread& thread, std::string name, std::string key);

  std::optional<Translation> translate(uint64_t address, unsigned needed) override;
  std::optional<std::string> fault(Thread& thread, uint64_t address, unsigned needed) override;

  // Gives the program access, after an attach or a close.
  void open(Thread& thread, bool writable);
  void psync(Thread& thread);
  // Takes its pages from the program, whose accesses then wait for open or markUnmapped.
  void revokeAccess(Thread& thread);
  void markUnmapped(Thread& thread);
  // After revokeAccess: ends the session and frees the shadows.
  void close(Thread& thread);

  // For crash search: a page as a read would find it, or null if that would fault.
  const PageData* readPage(Thread& thread, uint64_t page);
  bool writable() const { return writable_; }

  const std::string name, key;
  StoredObject stored;
  unsigned holders = 0;  // Attaches that await their detach.

 private:
  struct Shadow {
    enum class State : uint8_t { kWanted, kLoading, kReady, kMapped, kDamaged };
    State state = State::kWanted;
    bool dirty = false;
    bool late = false;         // The program reached it before it was ready.
    uint64_t predictedIn = 0;  // The region of stats that counts the prediction, if there was one.
    GuestAddr frame{};
  };
  enum class Phase : uint8_t { kRevoked, kOpen, kUnmapped };

  std::optional<std::string> resolveFault(Thread& thread, uint64_t page, unsigned needed);
  void load(Thread& thread, uint64_t page);
  void predict(Thread& thread, uint64_t after);
  void map(Shadow& shadow);
  std::vector<StoredObject::Shadow> writeProtect(Thread& thread);

  const GuestClock& clock_;
  SideEffects& sideEffects_;
  AddressSpace& space_;
  Shootdowns& shootdowns_;
  Shared& shared_;
  const ObjectOptions& options_;
  std::map<uint64_t, Shadow> shadows_;
  std::vector<uint64_t> dirty_;
  WaitQueue waiters_;
  Phase phase_ = Phase::kRevoked;
  bool writable_ = false, syncing_ = false, writeProtected_ = false;
  unsigned loading_ = 0;
};

}  // namespace sspsim::engine
