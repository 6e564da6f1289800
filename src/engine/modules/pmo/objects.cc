#include "engine/modules/pmo/objects.h"

#include <pmo_abi.h>

#include <cerrno>

#include "engine/modules/runtime/declarations.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

constexpr size_t kLongestKey = 255;

unsigned accessOf(uint64_t argument) {
  const auto access = static_cast<uint32_t>(argument);
  if (access == 0 || access > (PMO_READ | PMO_WRITE)) throw SyscallError{EINVAL};
  return access;
}

}  // namespace

Objects::Objects(Process& process, const Settings& settings)
    : options(settings, objectSchemeOf(process.machine.hardware().design())),
      workers(process, options.queueLatency),
      process_(process) {
  farEnd_ = process.program.space.dramBytes();
  nextFarFrame_ = farEnd_ - cxlDramBytes(settings);
  process.program.space.limitFrames(nextFarFrame_);
}

void Objects::count(const Stat& stat, uint64_t amount) {
  if (process_.timed) process_.stats[stat] += amount;
}

GuestAddr Objects::takeFrame() {
  if (options.shadows == ObjectOptions::Shadows::kDram) return process_.program.space.takeFrame();
  if (!spareFarFrames_.empty()) {
    const GuestAddr frame = spareFarFrames_.back();
    spareFarFrames_.pop_back();
    return frame;
  }
  if (nextFarFrame_ == farEnd_) {
    throw BadInput("shadow pages have used up the DRAM behind the CXL link: raise cxl.dram_size");
  }
  return GuestAddr{std::exchange(nextFarFrame_, nextFarFrame_ + kPageBytes)};
}

void Objects::freeFrame(GuestAddr frame) {
  if (options.shadows == ObjectOptions::Shadows::kDram) {
    process_.program.space.recycle({frame});
  } else {
    spareFarFrames_.push_back(frame);
  }
}

std::shared_ptr<Attachment> Objects::containing(uint64_t address) const {
  auto found = attached_.upper_bound(address);
  if (found == attached_.begin()) return nullptr;
  const auto& [start, attachment] = *--found;
  return address - start < attachment->vault.size() ? attachment : nullptr;
}

std::shared_ptr<Attachment> Objects::named(const std::string& name) const {
  for (const auto& [address, attachment] : attached_) {
    if (attachment->name == name) return attachment;
  }
  return nullptr;
}

Objects::Claim::Claim(Objects& objects, Thread& thread, std::string name)
    : objects_(objects), thread_(&thread), name_(std::move(name)) {
  while (objects.claimed_.count(name_) != 0)
    objects.claimed_[name_].sleep(objects.process_, thread);
  while (objects.exiting_) objects.process_.sleep(thread, kNever);
  objects.claimed_[name_];
}

Objects::Claim::~Claim() {
  if (thread_ != nullptr) objects_.unclaim(*thread_, name_);
}

void Objects::unclaim(Thread& thread, const std::string& name) {
  claimed_.extract(name).mapped().wakeAll(process_, thread);
}

std::optional<std::string> Objects::nameIn(const std::string& file) const {
  const std::string name = file.substr(0, file.rfind('.'));
  if (options.scheme == ObjectScheme::kNone || Vault::fileOf(name) != file) return std::nullopt;
  return name;
}

bool Objects::isAttached(Thread& thread, const std::string& file) {
  const std::optional<std::string> name = nameIn(file);
  if (!name) return false;
  const Claim claim(*this, thread, *name);
  return named(*name) != nullptr;
}

void Objects::whileDetached(Thread& thread, const std::string& file, const Done& change) {
  const std::optional<std::string> name = nameIn(file);
  if (!name) return change();
  const Claim claim(*this, thread, *name);
  if (named(*name) != nullptr) throw SyscallError{EBUSY};
  change();
}

std::optional<int64_t> Objects::call(Thread& thread, uint64_t number,
                                     const std::array<uint64_t, 6>& argument) {
  if (number < PMO_CREATE || number > PMO_SIZE) return std::nullopt;
  if (options.scheme == ObjectScheme::kNone) {
    throw BadInput("the program uses persistent memory objects: use --design gpmo or lpmo");
  }
  if (number < PMO_SYNC) return callByName(thread, number, argument);
  const auto found = attached_.find(argument[0]);
  if (found == attached_.end()) throw SyscallError{EINVAL};
  const std::shared_ptr<Attachment> attachment = found->second;
  if (number == PMO_SIZE) return attachment->vault.size();
  if (number == PMO_SYNC) {
    psync(thread, *attachment, argument[1] != 0);
  } else {
    detach(thread, attachment, number == PMO_REATTACH);
  }
  return 0;
}

int64_t Objects::callByName(Thread& thread, uint64_t number,
                            const std::array<uint64_t, 6>& argument) {
  const std::string name = textAt(thread, argument[0]), key = textAt(thread, argument[1]);
  if (name.empty() || name.find('/') != std::string::npos || key.empty() ||
      key.size() > kLongestKey) {
    throw SyscallError{EINVAL};
  }
  if (number == PMO_ATTACH) return attach(thread, name, key, accessOf(argument[2]));
  const unsigned permissions = number == PMO_DESTROY ? 0 : accessOf(argument[2]);
  const Claim claim(*this, thread, name);
  if (number == PMO_CREATE) {
    create(thread, name, key, {argument[3], argument[4], permissions});
    return 0;
  }
  if (named(name) != nullptr) throw SyscallError{EBUSY};
  const std::shared_ptr<Attachment> object = unlock(thread, name, key);
  if (number == PMO_CHMOD) {
    object->vault.setPermissions(thread, permissions);
    return 0;
  }
  if (witness != nullptr) witness->destroying(name);
  process_.kernel.dax.remove(thread, Vault::fileOf(name));
  if (witness != nullptr) witness->done(name);
  return 0;
}

void Objects::create(Thread& thread, const std::string& name, const std::string& key,
                     Vault::Shape shape) {
  if (shape.size > Vault::kMostBytes) throw SyscallError{EFBIG};
  shape.size = roundUp(shape.size, kPageBytes);
  if (shape.size == 0 || shape.address % kPageBytes != 0 ||
      shape.address > Program::kStackTop - shape.size) {
    throw SyscallError{EINVAL};
  }
  if (named(name) != nullptr ||
      Vault::holdsObject(process_, process_.kernel.dax.find(Vault::fileOf(name)))) {
    throw SyscallError{EEXIST};
  }
  process_.kernel.paging.spend(thread, options.attachLatency);
  if (witness != nullptr) witness->creating(name, key, shape.size);
  // One that fails stays in doubt, and so may be absent.
  Vault::create(process_, options, thread, name, key, shape);
  if (witness != nullptr) witness->done(name);
}

std::shared_ptr<Attachment> Objects::unlock(Thread& thread, const std::string& name,
                                            const std::string& key) {
  Kernel& kernel = process_.kernel;
  kernel.paging.spend(thread, options.attachLatency);
  const Cost before{thread.task.time, kernel.notes.writes()};
  auto attachment = std::make_shared<Attachment>(process_, *this, thread, name, key);
  kernel.paging.spend(thread, 0);
  if (attachment->vault.wasRecovered()) {
    trustedPages_ += attachment->vault.trustedPages();
    recovery_.cycles += thread.task.time - before.cycles;
    recovery_.writes += kernel.notes.writes() - before.writes;
  }
  return attachment;
}

uint64_t Objects::attach(Thread& thread, const std::string& name, const std::string& key,
                         unsigned access) {
  const Cycle since = thread.task.time;
  const Claim claim(*this, thread, name);
  const Cycle claimed = thread.task.time;
  const bool writes = (access & PMO_WRITE) != 0;
  std::shared_ptr<Attachment> attachment = named(name);
  if (attachment != nullptr) {
    process_.kernel.paging.spend(thread, options.attachLatency);
    if (key != attachment->key) throw SyscallError{EKEYREJECTED};
    if (writes || attachment->writable()) throw SyscallError{EBUSY};
  } else {
    attachment = unlock(thread, name, key);
    const Vault& vault = attachment->vault;
    AddressSpace& space = process_.program.space;
    if ((access & ~vault.permissions()) != 0) throw SyscallError{EACCES};
    if (process_.kernel.dax.isMapped(*process_.kernel.dax.find(Vault::fileOf(name)), true)) {
      throw SyscallError{EBUSY};
    }
    if (!space.isFree(vault.address(), vault.size())) throw SyscallError{EADDRINUSE};
    space.mapPaged(vault.address(), vault.size(), *attachment);
    attached_[vault.address()] = attachment;
    attachment->open(thread, writes);
  }
  ++attachment->holders;
  if (witness != nullptr) witness->attached();
  count(kObjectStats.attaches, 1);
  count(kObjectStats.attachStallCycles, claimed - since);
  count(kObjectStats.attachCycles, thread.task.time - claimed);
  return attachment->vault.address();
}

void Objects::psync(Thread& thread, Attachment& attachment, bool isTransaction) {
  Notes& notes = process_.kernel.notes;
  if (isTransaction) notes.take(thread, HOST_NOTE_COMMITTING, 0, thread.task.time);
  attachment.psync(thread);
  if (isTransaction) notes.take(thread, HOST_NOTE_ACKNOWLEDGED, 0, thread.task.time);
}

// An attach that follows at once would only wait for the kernel's thread, so one that `returns`
// does that thread's work itself.
void Objects::detach(Thread& thread, const std::shared_ptr<Attachment>& attachment, bool returns) {
  const Cycle since = thread.task.time;
  Claim claim(*this, thread, attachment->name);
  if (attachment->holders == 0) throw SyscallError{EINVAL};
  if (!returns && --attachment->holders != 0) return;
  attachment->withdraw(thread);
  if (returns) {
    const Cycle withdrawn = thread.task.time;
    attachment->close(thread);
    const Cycle closed = thread.task.time;
    process_.kernel.paging.spend(thread, options.attachLatency);
    attachment->open(thread, attachment->writable());
    count(kObjectStats.attaches, 1);
    count(kObjectStats.detachCycles, withdrawn - since);
    count(kObjectStats.attachStallCycles, closed - withdrawn);
    count(kObjectStats.attachCycles, thread.task.time - closed);
    return;
  }
  process_.program.space.unmap(attachment->vault.address(), attachment->vault.size());
  attached_.erase(attachment->vault.address());
  attachment->release(thread);
  closing_[attachment->name] = attachment;
  claim.handOver();
  workers.queue(thread, [this, name = attachment->name](Thread& worker) {
    closing_.at(name)->close(worker);
    closing_.erase(name);
    unclaim(worker, name);
  });
  count(kObjectStats.detachCycles, thread.task.time - since);
}

std::optional<std::string> Objects::fault(Thread& thread, uint64_t address, unsigned needed) {
  const std::shared_ptr<Attachment> attachment = containing(address);
  const bool wasInKernel = std::exchange(thread.inKernel, true);
  ++process_.changes;
  Cycle since = 0;
  if (process_.timed) {
    since = std::max(thread.task.time, thread.core->drain(0));
    process_.advanceTo(since + options.faultLatency);
    thread.core->restartAt(thread.task.time);
  }
  std::optional<std::string> refusal = attachment->fault(thread, address, needed);
  count(kObjectStats.faultCycles, thread.task.time - since);
  thread.inKernel = wasInKernel;
  return refusal;
}

void Objects::detachAll(Thread& thread) {
  while (exiting_) process_.sleep(thread, kNever);
  exiting_ = true;
  while (!claimed_.empty()) claimed_.begin()->second.sleep(process_, thread);
  for (const auto& [address, attachment] : attached_) {
    attachment->withdraw(thread);
    attachment->close(thread);
  }
}

void Objects::encryptAtRest(LineStore& nvram) const {
  for (const auto& [address, attachment] : attached_) attachment->vault.encryptAtRest(nvram);
  for (const auto& [name, attachment] : closing_) attachment->vault.encryptAtRest(nvram);
}

}  // namespace sspsim::engine
