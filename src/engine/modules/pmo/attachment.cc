#include "engine/modules/pmo/attachment.h"

#include <algorithm>
#include <cerrno>

#include "engine/os/threads/process.h"

namespace sspsim::engine {

Attachment::Attachment(Process& process, Objects& objects, Thread& thread, std::string name,
                       std::string key)
    : name(std::move(name)),
      key(std::move(key)),
      vault(process, objects.options, thread, process.kernel.dax.find(Vault::fileOf(this->name)),
            this->key),
      process_(process),
      objects_(objects),
      options_(objects.options) {}

// A clean page is not writable, which stands in for the dirty bit that hardware sets at no cost.
std::optional<Translation> Attachment::translate(uint64_t address, unsigned needed) {
  const auto found = shadows_.find((address - vault.address()) / kPageBytes);
  if (phase_ != Phase::kOpen || found == shadows_.end()) return std::nullopt;
  auto& [page, shadow] = *found;
  if (shadow.state != Shadow::State::kMapped || (needed & PROT_EXEC) != 0) return std::nullopt;
  if ((needed & PROT_WRITE) != 0 && !shadow.dirty) {
    if (!writable_ || frozen_) return std::nullopt;
    shadow.dirty = true;
    dirty_.push_back(page);
  }
  return Translation{shadow.frame, PROT_READ | (shadow.dirty ? PROT_WRITE : 0U)};
}

void Attachment::changed(Thread& thread) { waiters_.wakeAll(process_, thread); }

void Attachment::open(Thread& thread, bool writable) {
  if (options_.inPlace()) vault.beginSession(thread);
  writable_ = writable;
  phase_ = Phase::kOpen;
  changed(thread);
}

void Attachment::load(Thread& thread, uint64_t page) {
  Shadow& shadow = shadows_[page];
  shadow.state = Shadow::State::kLoading;
  shadow.frame = options_.inPlace() ? vault.second(page) : objects_.takeFrame();
  ++loading_;
  const bool intact = vault.load(thread, {page, shadow.frame});
  process_.kernel.paging.spend(thread, 0);
  --loading_;
  shadow.state = intact ? Shadow::State::kReady : Shadow::State::kDamaged;
  objects_.count(kObjectStats.pagesLoaded, 1);
  changed(thread);
}

void Attachment::predict(Thread& thread, uint64_t after) {
  const uint64_t end = std::min(after + 1 + options_.depth, vault.size() / kPageBytes);
  for (uint64_t page = after + 1; page < end && phase_ == Phase::kOpen; ++page) {
    const auto [shadow, fresh] = shadows_.try_emplace(page);
    if (!fresh) continue;
    shadow->second.predictedIn = objects_.region();
    objects_.count(kObjectStats.predictions, 1);
    objects_.workers.queue(thread, [weak = weak_from_this(), page](Thread& worker) {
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
  objects_.count(kObjectStats.faults, 1);
  if (shadow.predictedIn != objects_.region()) return;
  objects_.count(kObjectStats.predictionsUsed, 1);
  objects_.count(kObjectStats.predictionsTimely, shadow.late ? 0 : 1);
}

// Anything may change whenever the thread takes time, so each turn looks afresh.
std::optional<std::string> Attachment::fault(Thread& thread, uint64_t address, unsigned needed) {
  const uint64_t page = (address - vault.address()) / kPageBytes;
  if (needed == PROT_EXEC) return "the object " + name + " holds no code";
  if (needed == PROT_WRITE && !writable_) return "the object " + name + " is attached for reading";
  for (bool predicted = !process_.timed; phase_ != Phase::kReleased;) {
    if (phase_ == Phase::kWithdrawn) {
      waiters_.spin(process_, thread);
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
    } else if (shadow.state == Shadow::State::kLoading || (needed == PROT_WRITE && frozen_)) {
      waiters_.spin(process_, thread);
    } else {
      break;
    }
  }
  return std::nullopt;
}

const PageData* Attachment::peek(Thread& thread, uint64_t page) {
  load(thread, page);
  const Shadow& shadow = shadows_[page];
  return shadow.state == Shadow::State::kReady ? &vault.bytesAt(shadow.frame) : nullptr;
}

// Until the thaw no thread can write, so psync takes the object as it was at one instant.
std::vector<Vault::Shadow> Attachment::freeze(Thread& thread) {
  frozen_ = true;
  std::sort(dirty_.begin(), dirty_.end());
  std::vector<Vault::Shadow> dirty;
  for (const uint64_t page : std::exchange(dirty_, {})) {
    Shadow& shadow = shadows_[page];
    shadow.dirty = false;
    dirty.push_back({page, shadow.frame});
    process_.program.space.markStale(shadow.frame);
  }
  if (!dirty.empty()) process_.kernel.paging.shootDown(thread);
  return dirty;
}

void Attachment::psync(Thread& thread) {
  const Cycle since = thread.task.time;
  while (syncing_ || phase_ == Phase::kWithdrawn) waiters_.spin(process_, thread);
  if (phase_ == Phase::kReleased) throw SyscallError{EINVAL};
  objects_.count(kObjectStats.psyncs, 1);
  if (!writable_) return;
  syncing_ = true;
  process_.kernel.paging.spend(thread, shadows_.size() * options_.scanCycles);
  const std::vector<Vault::Shadow> dirty = freeze(thread);
  if (ObjectWitness* witness = objects_.witness) {
    Snapshot mapped;
    for (const auto& [page, shadow] : shadows_) {
      if (shadow.state == Shadow::State::kMapped)
        mapped.emplace_back(page, &vault.bytesAt(shadow.frame));
    }
    witness->syncing(name, mapped);
  }
  Cycle applying = 0;
  if (!dirty.empty()) {
    vault.commit(thread, dirty);
    frozen_ = options_.inPlace();
    changed(thread);
    applying = thread.task.time;
    vault.apply(thread, dirty);
    applying = thread.task.time - applying;
  }
  frozen_ = syncing_ = false;
  changed(thread);
  if (objects_.witness != nullptr) objects_.witness->done(name);
  objects_.count(kObjectStats.pagesSynced, dirty.size());
  objects_.count(kObjectStats.psyncDataCycles, applying);
  objects_.count(kObjectStats.psyncOtherCycles, thread.task.time - since - applying);
}

void Attachment::withdraw(Thread& thread) {
  while (syncing_) waiters_.spin(process_, thread);
  phase_ = Phase::kWithdrawn;
  for (const auto& [page, shadow] : shadows_) {
    if (shadow.state == Shadow::State::kMapped) process_.program.space.markStale(shadow.frame);
  }
  process_.kernel.paging.shootDown(thread);
}

void Attachment::release(Thread& thread) {
  phase_ = Phase::kReleased;
  changed(thread);
}

void Attachment::close(Thread& thread) {
  while (loading_ != 0) waiters_.spin(process_, thread);
  vault.endSession(thread, [this](uint64_t page) {
    const Shadow& shadow = shadows_.at(page);
    return shadow.dirty ? std::nullopt : std::optional(shadow.frame);
  });
  for (const auto& [page, shadow] : std::exchange(shadows_, {})) {
    if (shadow.state != Shadow::State::kWanted && !options_.inPlace()) {
      objects_.freeFrame(shadow.frame);
    }
  }
  dirty_.clear();
}

}  // namespace sspsim::engine
