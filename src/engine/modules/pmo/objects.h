#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>

#include "engine/modules/pmo/attachment.h"
#include "engine/modules/runtime/notes.h"

namespace sspsim::engine {

// Crash search hears each change to an object as it begins, and again once it is acknowledged.
class ObjectWitness {
 public:
  virtual ~ObjectWitness() = default;
  virtual void creating(const std::string& name, const std::string& key, uint64_t size) = 0;
  virtual void destroying(const std::string& name) = 0;
  // Every page that the program has reached, whether or not the kernel takes it for dirty.
  virtual void syncing(const std::string& name, const Attachment::Snapshot& pages) = 0;
  virtual void done(const std::string& name) = 0;
  virtual void attached() = 0;
};

// The kernel of gpmo and lpmo: the system calls of ssp_isa/pmo_abi.h, and page faults in objects.
class Objects {
 public:
  Objects(Process& process, const Settings& settings);

  // Empty if the call is none of these. Throws SyscallError.
  std::optional<int64_t> call(Thread& thread, uint64_t number,
                              const std::array<uint64_t, 6>& argument);
  bool holds(uint64_t address) const { return containing(address) != nullptr; }
  // For an address that it holds: as Attachment::fault.
  std::optional<std::string> fault(Thread& thread, uint64_t address, unsigned needed);
  // At a clean exit. Other threads that touch an object afterwards wait for ever.
  void detachAll(Thread& thread);
  // Checks the key and recovers, but maps nothing. Throws SyscallError.
  std::shared_ptr<Attachment> unlock(Thread& thread, const std::string& name,
                                     const std::string& key);

  // Each first waits for any attach or detach of the object in this file of the DAX folder.
  bool isAttached(Thread& thread, const std::string& file);
  // Throws SyscallError if it is attached. It stays detached until `change` returns.
  void whileDetached(Thread& thread, const std::string& file, const Done& change);

  // The stats have been reset, so earlier predictions no longer count.
  void startRegion() { ++region_; }
  uint64_t region() const { return region_; }
  // What recovering objects has taken.
  Cost recovery() const { return recovery_; }
  uint64_t trustedPages() const { return trustedPages_; }
  // Turns what a cut left in the array into what the device really holds.
  void encryptAtRest(LineStore& nvram) const;

  // For attachments.
  void count(const Stat& stat, uint64_t amount);
  GuestAddr takeFrame();
  void freeFrame(GuestAddr frame);

  const ObjectOptions options;
  Workers workers;
  ObjectWitness* witness = nullptr;

 private:
  // One call or detach at a time may work on a name.
  class Claim {
   public:
    Claim(Objects& objects, Thread& thread, std::string name);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();
    // Whoever takes it over must call Objects::unclaim.
    void handOver() { thread_ = nullptr; }

   private:
    Objects& objects_;
    Thread* thread_;
    const std::string name_;
  };

  int64_t callByName(Thread& thread, uint64_t number, const std::array<uint64_t, 6>& argument);
  void create(Thread& thread, const std::string& name, const std::string& key, Vault::Shape shape);
  uint64_t attach(Thread& thread, const std::string& name, const std::string& key, unsigned access);
  void psync(Thread& thread, Attachment& attachment, bool isTransaction);
  void detach(Thread& thread, const std::shared_ptr<Attachment>& attachment, bool returns);
  std::optional<std::string> nameIn(const std::string& file) const;
  void unclaim(Thread& thread, const std::string& name);
  std::shared_ptr<Attachment> containing(uint64_t address) const;
  std::shared_ptr<Attachment> named(const std::string& name) const;

  Process& process_;
  std::map<std::string, Waiters> claimed_;
  std::map<uint64_t, std::shared_ptr<Attachment>> attached_;  // By address.
  std::map<std::string, std::shared_ptr<Attachment>> closing_;
  uint64_t nextFarFrame_ = 0, farEnd_ = 0;
  std::vector<GuestAddr> spareFarFrames_;
  uint64_t region_ = 1;
  bool exiting_ = false;
  Cost recovery_;
  uint64_t trustedPages_ = 0;
};

}  // namespace sspsim::engine
