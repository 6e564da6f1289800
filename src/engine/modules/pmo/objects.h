#pragma once

#include <map>
#include <memory>
#include <string>

#include "engine/modules/pmo/attachment.h"
#include "engine/modules/pmo/name_locks.h"
#include "engine/modules/runtime/notes.h"
#include "engine/os/files/file_guard.h"
#include "engine/os/module.h"

namespace sspsim::engine {

// The kernel module of gpmo and lpmo, which keeps persistent memory objects.
class Objects : public KernelModule, private FileGuard {
 public:
  Objects(Services& services, ObjectScheme scheme);

  // The system calls of ssp_isa/pmo_abi.h.
  void create(Thread& thread, const std::string& name, const std::string& key, uint32_t permissions,
              uint64_t size, uint64_t address);
  uint64_t attach(Thread& thread, const std::string& name, const std::string& key, uint32_t access);
  void chmod(Thread& thread, const std::string& name, const std::string& key, uint32_t permissions);
  void destroy(Thread& thread, const std::string& name, const std::string& key);
  void psync(Thread& thread, uint64_t address, bool isTransaction);
  void detach(Thread& thread, uint64_t address);
  void reattach(Thread& thread, uint64_t address);
  uint64_t size(uint64_t address) { return attachedAt(address)->stored.size(); }

  // Detaches all. Other threads that touch an object afterwards wait for ever.
  void exiting(Thread& thread) override;
  void powerCut(LineStore& nvram) const override;
  void regionOpened() override { ++shared_.region; }
  void report(Stats& stats) const override { stats[kObjectStats.trustedPages] = trustedPages_; }
  RecoveryCost recoveryCost() const override { return recovery_; }

  void observe(ObjectObserver* observer) { shared_.observer = observer; }
  // Checks the key and recovers the object, but maps nothing. Throws SyscallError.
  std::shared_ptr<Attachment> openWithKey(Thread& thread, const std::string& name,
                                          const std::string& key);

 private:
  // Each first waits for any attach or detach of the object in that file.
  bool isInUse(Thread& thread, const std::string& file) override;
  void whileUnused(Thread& thread, const std::string& file, const Done& change) override;

  std::shared_ptr<Attachment> openDetached(Thread& thread, const std::string& name,
                                           const std::string& key);
  std::shared_ptr<Attachment> mapFirst(Thread& thread, const std::string& name,
                                       const std::string& key, uint32_t access);
  // Throws SyscallError if none starts there.
  std::shared_ptr<Attachment> attachedAt(uint64_t address) const;
  // Null if it is not attached.
  std::shared_ptr<Attachment> attachedAs(const std::string& name) const;

  Services& services_;
  const GuestClock& clock_;
  AddressSpace& space_;
  Dax& dax_;
  Notes& notes_;
  const ObjectOptions options_;
  Attachment::Shared shared_;
  NameLocks locks_;
  std::map<uint64_t, std::shared_ptr<Attachment>> attached_;    // By address.
  std::map<std::string, std::shared_ptr<Attachment>> closing_;  // Detached, and with a worker.
  RecoveryCost recovery_;
  uint64_t trustedPages_ = 0;
};

}  // namespace sspsim::engine
