#include "engine/modules/pmo/objects.h"

#include <pmo_abi.h>

namespace sspsim::engine {
namespace {

constexpr size_t kLongestKey = 255;

void checkNameAndKey(const std::string& name, const std::string& key) {
  if (name.empty() || name.find('/') != std::string::npos || key.empty() ||
      key.size() > kLongestKey) {
    throw SyscallError{EINVAL};
  }
}

void checkAccess(uint32_t access) {
  if (access == 0 || access > (PMO_READ | PMO_WRITE)) throw SyscallError{EINVAL};
}

// Empty unless the file's name is that of an object's file.
std::optional<std::string> objectIn(const std::string& file) {
  const std::string name = file.substr(0, file.rfind('.'));
  return StoredObject::fileOf(name) == file ? std::optional(name) : std::nullopt;
}

void addSyscalls(SyscallTable& table) {
  table.add(PMO_CREATE, &Objects::create);
  table.add(PMO_ATTACH, &Objects::attach);
  table.add(PMO_CHMOD, &Objects::chmod);
  table.add(PMO_DESTROY, &Objects::destroy);
  table.add(PMO_SYNC, &Objects::psync);
  table.add(PMO_DETACH, &Objects::detach);
  table.add(PMO_REATTACH, &Objects::reattach);
  table.add(PMO_SIZE, &Objects::size);
}

template <ObjectScheme kScheme>
ModuleInfo::Parts moduleFor() {
  return {typeid(Objects), makeModule<Objects, kScheme>, addSyscalls,
          "the program uses persistent memory objects: use --design gpmo or lpmo",
          [](const Settings& settings) { const ObjectOptions checked(settings, kScheme); }};
}

const ModuleInfo kGpmo{"gpmo", moduleFor<ObjectScheme::kGpmo>()};
const ModuleInfo kLpmo{"lpmo", moduleFor<ObjectScheme::kLpmo>()};

}  // namespace

Objects::Objects(Services& services, ObjectScheme scheme)
    : services_(services),
      clock_(services.get<GuestClock>()),
      space_(services.get<AddressSpace>()),
      dax_(services.get<Dax>()),
      notes_(services.get<Notes>()),
      options_(services.get<Settings>(), scheme),
      shared_{options_,
              {services, options_.queueLatency},
              {space_, options_.shadows, cxlDramBytes(services.get<Settings>())}},
      locks_(services.get<ThreadScheduler>()) {
  services.get<FileGuards>().add(*this);
}

std::shared_ptr<Attachment> Objects::attachedAt(uint64_t address) const {
  const auto found = attached_.find(address);
  if (found == attached_.end()) throw SyscallError{EINVAL};
  return found->second;
}

std::shared_ptr<Attachment> Objects::attachedAs(const std::string& name) const {
  for (const auto& [address, attachment] : attached_) {
    if (attachment->name == name) return attachment;
  }
  return nullptr;
}

bool Objects::isInUse(Thread& thread, const std::string& file) {
  const std::optional<std::string> name = objectIn(file);
  if (!name) return false;
  const NameLocks::Held lock(locks_, thread, *name);
  return attachedAs(*name) != nullptr;
}

void Objects::whileUnused(Thread& thread, const std::string& file, const Done& change) {
  const std::optional<std::string> name = objectIn(file);
  if (!name) return change();
  const NameLocks::Held lock(locks_, thread, *name);
  if (attachedAs(*name) != nullptr) throw SyscallError{EBUSY};
  change();
}

void Objects::create(Thread& thread, const std::string& name, const std::string& key,
                     uint32_t permissions, uint64_t size, uint64_t address) {
  checkNameAndKey(name, key);
  checkAccess(permissions);
  const NameLocks::Held lock(locks_, thread, name);
  if (size > StoredObject::kMostBytes) throw SyscallError{EFBIG};
  size = roundUp(size, kPageBytes);
  if (size == 0 || address % kPageBytes != 0 || address > AddressSpace::kTop - size) {
    throw SyscallError{EINVAL};
  }
  if (attachedAs(name) != nullptr ||
      StoredObject::holdsObject(space_, dax_.find(StoredObject::fileOf(name)))) {
    throw SyscallError{EEXIST};
  }
  thread.spend(options_.attachLatency);
  if (shared_.observer != nullptr) shared_.observer->creating(name, key, size);
  // If this fails the observer is told nothing more, so it allows the object to be absent.
  StoredObject::create(services_, options_, thread, name, key, {size, address, permissions});
  if (shared_.observer != nullptr) shared_.observer->done(name);
}

std::shared_ptr<Attachment> Objects::openWithKey(Thread& thread, const std::string& name,
                                                 const std::string& key) {
  thread.spend(options_.attachLatency);
  const RecoveryCost before{thread.now(), notes_.nvramWrites()};
  auto attachment = std::make_shared<Attachment>(services_, shared_, thread, name, key);
  thread.spend(0);
  if (attachment->stored.wasRecovered()) {
    trustedPages_ += attachment->stored.trustedPages();
    recovery_.cycles += thread.now() - before.cycles;
    recovery_.writes += notes_.nvramWrites() - before.writes;
  }
  return attachment;
}

std::shared_ptr<Attachment> Objects::openDetached(Thread& thread, const std::string& name,
                                                  const std::string& key) {
  if (attachedAs(name) != nullptr) throw SyscallError{EBUSY};
  return openWithKey(thread, name, key);
}

void Objects::chmod(Thread& thread, const std::string& name, const std::string& key,
                    uint32_t permissions) {
  checkNameAndKey(name, key);
  checkAccess(permissions);
  const NameLocks::Held lock(locks_, thread, name);
  openDetached(thread, name, key)->stored.setPermissions(thread, permissions);
}

void Objects::destroy(Thread& thread, const std::string& name, const std::string& key) {
  checkNameAndKey(name, key);
  const NameLocks::Held lock(locks_, thread, name);
  const std::shared_ptr<Attachment> object = openDetached(thread, name, key);
  if (shared_.observer != nullptr) shared_.observer->destroying(name);
  dax_.remove(thread, StoredObject::fileOf(name));
  if (shared_.observer != nullptr) shared_.observer->done(name);
}

std::shared_ptr<Attachment> Objects::mapFirst(Thread& thread, const std::string& name,
                                              const std::string& key, uint32_t access) {
  std::shared_ptr<Attachment> attachment = openWithKey(thread, name, key);
  const StoredObject& stored = attachment->stored;
  if ((access & ~stored.permissions()) != 0) throw SyscallError{EACCES};
  if (dax_.isMapped(*dax_.find(StoredObject::fileOf(name)), true)) throw SyscallError{EBUSY};
  if (!space_.isFree(stored.address(), stored.size())) throw SyscallError{EADDRINUSE};
  space_.mapPaged(stored.address(), stored.size(), *attachment);
  attached_[stored.address()] = attachment;
  attachment->open(thread, (access & PMO_WRITE) != 0);
  return attachment;
}

uint64_t Objects::attach(Thread& thread, const std::string& name, const std::string& key,
                         uint32_t access) {
  checkNameAndKey(name, key);
  checkAccess(access);
  const Cycle since = thread.now();
  const NameLocks::Held lock(locks_, thread, name);
  const Cycle locked = thread.now();
  std::shared_ptr<Attachment> attachment = attachedAs(name);
  if (attachment == nullptr) {
    attachment = mapFirst(thread, name, key, access);
  } else {
    thread.spend(options_.attachLatency);
    if (key != attachment->key) throw SyscallError{EKEYREJECTED};
    if ((access & PMO_WRITE) != 0 || attachment->writable()) throw SyscallError{EBUSY};
  }
  ++attachment->holders;
  if (shared_.observer != nullptr) shared_.observer->attached();
  clock_.count(kObjectStats.attaches);
  clock_.count(kObjectStats.attachStallCycles, locked - since);
  clock_.count(kObjectStats.attachCycles, thread.now() - locked);
  return attachment->stored.address();
}

void Objects::psync(Thread& thread, uint64_t address, bool isTransaction) {
  const std::shared_ptr<Attachment> attachment = attachedAt(address);
  if (isTransaction) notes_.apply(thread, HOST_NOTE_COMMITTING, 0, thread.now());
  attachment->psync(thread);
  if (isTransaction) notes_.apply(thread, HOST_NOTE_ACKNOWLEDGED, 0, thread.now());
}

void Objects::detach(Thread& thread, uint64_t address) {
  const std::shared_ptr<Attachment> attachment = attachedAt(address);
  const Cycle since = thread.now();
  NameLocks::Held lock(locks_, thread, attachment->name);
  if (attachment->holders == 0) throw SyscallError{EINVAL};
  if (--attachment->holders != 0) return;
  attachment->revokeAccess(thread);
  space_.unmap(address, attachment->stored.size());
  attached_.erase(address);
  attachment->markUnmapped(thread);
  closing_[attachment->name] = attachment;
  lock.handOver();
  shared_.workers.queue(thread, [this, name = attachment->name](Thread& worker) {
    closing_.at(name)->close(worker);
    closing_.erase(name);
    locks_.unlock(worker, name);
  });
  clock_.count(kObjectStats.detachCycles, thread.now() - since);
}

// The attach would only wait for the worker that finishes the detach, so the caller does that work.
void Objects::reattach(Thread& thread, uint64_t address) {
  const std::shared_ptr<Attachment> attachment = attachedAt(address);
  const Cycle since = thread.now();
  const NameLocks::Held lock(locks_, thread, attachment->name);
  if (attachment->holders == 0) throw SyscallError{EINVAL};
  attachment->revokeAccess(thread);
  const Cycle revoked = thread.now();
  attachment->close(thread);
  const Cycle closed = thread.now();
  thread.spend(options_.attachLatency);
  attachment->open(thread, attachment->writable());
  clock_.count(kObjectStats.attaches);
  clock_.count(kObjectStats.detachCycles, revoked - since);
  clock_.count(kObjectStats.attachStallCycles, closed - revoked);
  clock_.count(kObjectStats.attachCycles, thread.now() - closed);
}

void Objects::exiting(Thread& thread) {
  locks_.lockAllForGood(thread);
  for (const auto& [address, attachment] : attached_) {
    attachment->revokeAccess(thread);
    attachment->close(thread);
  }
}

void Objects::powerCut(LineStore& nvram) const {
  for (const auto& [address, attachment] : attached_) attachment->stored.encryptAtRest(nvram);
  for (const auto& [name, attachment] : closing_) attachment->stored.encryptAtRest(nvram);
}

}  // namespace sspsim::engine
