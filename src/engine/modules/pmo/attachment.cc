#include "engine/modules/pmo/attachment.h"

#include <algorithm>
#include <cerrno>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {

Attachment::Attachment(Services& services, Shared& shared, Thread& thread, std::string name,
                       std::string key)
    : name(std::move(name)),
      key(std::move(key)),
      stored(services, shared.options, thread,
             services.get<Dax>().find(StoredObject::fileOf(this->name)), this->key),
      clock_(services.get<GuestClock>()),
      sideEffects_(services.get<SideEffects>()),
      space_(services.get<AddressSpace>()),
      shootdowns_(services.get<Shootdowns>()),
      shared_(shared),
      options_(shared.options),
      waiters_(services.get<ThreadScheduler>()) {}

// A clean page is not writable, which stands in for the dirty bit that hardware sets at no cost.
std::optional<Translation> Attachment::translate(uint64_t address, unsigned needed) {
  const auto found = shadows_.find((address - stored.address()) / kPageBytes);
  if (phase_ != Phase::kOpen || found == shadows_.end()) return std::nullopt;
  auto& [page, shadow] = *found;
  if (shadow.state != Shadow::State::kMapped || (needed & PROT_EXEC) != 0) return std::nullopt;
  if ((needed & PROT_WRITE) != 0 && !shadow.dirty) {
    if (!writable_ || writeProtected_) return std::nullopt;
    shadow.dirty = true;
    dirty_.push_back(page);
  }
  return Translation{shadow.frame, PROT_READ | (shadow.dirty ? PROT_WRITE : 0U)};
}

void Attachment::open(Thread& thread, bool writable) {
  if (options_.inPlace()) stored.beginSession(thread);
  writable_ = writable;
  phase_ = Phase::kOpen;
  waiters_.wakeAll(thread);
}

void Attachment::load(Thread& thread, uint64_t page) {
  Shadow& shadow = shadows_[page];
  shadow.state = Shadow::State::kLoading;
  shadow.frame = options_.inPlace() ? stored.secondCopy(page) : shared_.frames.take();
  ++loading_;
  const bool intact = stored.load(thread, {page, shadow.frame});
  thread.spend(0);
  --loading_;
  shadow.state = intact ? Shadow::State::kReady : Shadow::State::kDamaged;
  clock_.count(kObjectStats.pagesLoaded);
  waiters_.wakeAll(thread);
}

void Attachment::predict(Thread& thread, uint64_t after) {
  const uint64_t end = std::min(after + 1 + options_.depth, stored.size() / kPageBytes);
  for (uint64_t page = after + 1; page < end && phase_ == Phase::kOpen; ++page) {
    const auto [shadow, fresh] = shadows_.try_emplace(page);
    if (!fresh) continue;
    shadow->second.predictedIn = shared_.region;
    clock_.count(kObjectStats.predictions);
    shared_.workers.queue(thread, [weak = weak_from_this(), page](Thread& worker) {
      const std::shared_ptr<Attachment> self = weak.lock();
      if (self == nullptr || self->phase_ != Phase::kOpen) return;
      const auto found = self->shadows_.find(page);
      if (found == self->shadows_.end() || found->second.state != Shadow::State::kWanted) return;
      self->load(worker, page);
    });
  }
}

void Attachment::map(Shadow& shadow) {
  shadow.state = Shadow::State::kMapped;
  clock_.count(kObjectStats.faults);
  if (shadow.predictedIn != shared_.region) return;
  clock_.count(kObjectStats.predictionsUsed);
  clock_.count(kObjectStats.predictionsTimely, shadow.late ? 0 : 1);
}

std::optional<std::string> Attachment::fault(Thread& thread, uint64_t address, unsigned needed) {
  // Another thread may detach the object while this one is suspended.
  const std::shared_ptr<Attachment> keptAlive = shared_from_this();
  const Thread::InKernel inKernel(thread);
  sideEffects_.note();
  Cycle since = 0;
  if (clock_.timed()) {
    const Cycle drained = thread.core().drain(0);
    since = std::max(thread.now(), drained);
    thread.resumeAt(since + options_.faultLatency);
  }
  std::optional<std::string> refusal =
      resolveFault(thread, (address - stored.address()) / kPageBytes, needed);
  clock_.count(kObjectStats.faultCycles, thread.now() - since);
  return refusal;
}

// Anything may change whenever the thread takes time, so each iteration looks at the page again.
std::optional<std::string> Attachment::resolveFault(Thread& thread, uint64_t page,
                                                    unsigned needed) {
  if (needed == PROT_EXEC) return "the object " + name + " holds no code";
  if (needed == PROT_WRITE && !writable_) return "the object " + name + " is attached for reading";
  for (bool predicted = !clock_.timed(); phase_ != Phase::kUnmapped;) {
    if (phase_ == Phase::kRevoked) {
      waiters_.spin(thread);
      continue;
    }
    Shadow& shadow = shadows_[page];
    shadow.late |= shadow.state < Shadow::State::kReady;
    if (!std::exchange(predicted, true)) {
      predict(thread, page);
    } else if (shadow.state == Shadow::State::kWanted) {
      load(thread, page);
    } else if (shadow.state == Shadow::State::kDamaged) {
      return "page " + std::to_string(page) + " of the object " + name +
             " fails its integrity check";
    } else if (shadow.state == Shadow::State::kReady) {
      map(shadow);
    } else if (shadow.state == Shadow::State::kLoading ||
               (needed == PROT_WRITE && writeProtected_)) {
      waiters_.spin(thread);
    } else {
      break;
    }
  }
  return std::nullopt;
}

const PageData* Attachment::readPage(Thread& thread, uint64_t page) {
  load(thread, page);
  const Shadow& shadow = shadows_[page];
  return shadow.state == Shadow::State::kReady ? &stored.bytesAt(shadow.frame) : nullptr;
}

// No thread can write until psync lets it, so psync takes the object as it was at one instant.
std::vector<StoredObject::Shadow> Attachment::writeProtect(Thread& thread) {
  writeProtected_ = true;
  std::sort(dirty_.begin(), dirty_.end());
  std::vector<StoredObject::Shadow> dirty;
  for (const uint64_t page : std::exchange(dirty_, {})) {
    Shadow& shadow = shadows_[page];
    shadow.dirty = false;
    dirty.push_back({page, shadow.frame});
    space_.markStale(shadow.frame);
  }
  if (!dirty.empty()) shootdowns_.perform(thread);
  return dirty;
}

void Attachment::psync(Thread& thread) {
  const Cycle since = thread.now();
  while (syncing_ || phase_ == Phase::kRevoked) waiters_.spin(thread);
  if (phase_ == Phase::kUnmapped) throw SyscallError{EINVAL};
  clock_.count(kObjectStats.psyncs);
  if (!writable_) return;
  syncing_ = true;
  thread.spend(shadows_.size() * options_.scanCycles);
  const std::vector<StoredObject::Shadow> dirty = writeProtect(thread);
  if (ObjectObserver* observer = shared_.observer) {
    ObjectObserver::Snapshot mapped;
    for (const auto& [page, shadow] : shadows_) {
      if (shadow.state == Shadow::State::kMapped)
        mapped.emplace_back(page, &stored.bytesAt(shadow.frame));
    }
    observer->syncing(name, mapped);
  }
  Cycle applying = 0;
  if (!dirty.empty()) {
    stored.commit(thread, dirty);
    writeProtected_ = options_.inPlace();
    waiters_.wakeAll(thread);
    applying = thread.now();
    stored.apply(thread, dirty);
    applying = thread.now() - applying;
  }
  writeProtected_ = syncing_ = false;
  waiters_.wakeAll(thread);
  if (shared_.observer != nullptr) shared_.observer->done(name);
  clock_.count(kObjectStats.pagesSynced, dirty.size());
  clock_.count(kObjectStats.psyncDataCycles, applying);
  clock_.count(kObjectStats.psyncOtherCycles, thread.now() - since - applying);
}

void Attachment::revokeAccess(Thread& thread) {
  while (syncing_) waiters_.spin(thread);
  phase_ = Phase::kRevoked;
  for (const auto& [page, shadow] : shadows_) {
    if (shadow.state == Shadow::State::kMapped) space_.markStale(shadow.frame);
  }
  shootdowns_.perform(thread);
}

void Attachment::markUnmapped(Thread& thread) {
  phase_ = Phase::kUnmapped;
  waiters_.wakeAll(thread);
}

void Attachment::close(Thread& thread) {
  while (loading_ != 0) waiters_.spin(thread);
  stored.endSession(thread, [this](uint64_t page) {
    const Shadow& shadow = shadows_.at(page);
    return shadow.dirty ? std::nullopt : std::optional(shadow.frame);
  });
  for (const auto& [page, shadow] : std::exchange(shadows_, {})) {
    if (shadow.state != Shadow::State::kWanted && !options_.inPlace()) {
      shared_.frames.free(shadow.frame);
    }
  }
  dirty_.clear();
}

}  // namespace sspsim::engine
