#include "engine/crash/software/recorder.h"

#include "engine/modules/pmo/objects.h"

namespace sspsim::engine {

PromiseRecorder::PromiseRecorder(Simulation& simulation, HistoryRecorder& history,
                                 Promises& promises)
    : threads_(simulation.get<ThreadScheduler>()),
      history_(history),
      promises_(promises),
      followsObjects_(simulation.services().find<Objects>() != nullptr) {
  history.setRecovering(promises.recovered.has_value());
  simulation.get<Notes>().observe(this);
  if (followsObjects_) simulation.get<Objects>().observe(this);
  for (const auto& [name, expected] : promises.expected.objects)
    objects_[name] = expected.acknowledged;
}

void PromiseRecorder::add(Promises::Kind kind, uint64_t subject, uint64_t value) {
  history_.charge(sizeof(Promises::Event));
  promises_.events.push_back({kind, history_.points(), subject, value});
}

void PromiseRecorder::acknowledged() {
  const Thread* thread = threads_.current();
  history_.point(History::Kind::kAcknowledgementPoint, thread != nullptr ? thread->core().id() : 0);
}

void PromiseRecorder::noted(Thread& thread, host_note note) {
  const auto id = static_cast<uint64_t>(thread.id());
  if (note == HOST_NOTE_BEGUN) running_.insert(id);
  if (note == HOST_NOTE_ACKNOWLEDGED) running_.erase(id);
  if (note == HOST_NOTE_OPENED) {
    add(Promises::Kind::kOpened, 0);
    history_.setRecovering(false);
  } else if (note == HOST_NOTE_COMMITTING && !open_[id].empty()) {
    add(Promises::Kind::kCommitting, id, promises_.transactions.size());
    audit_.commit(open_[id]);
    promises_.transactions.push_back(std::move(open_[id]));
    open_[id] = {Operation{}};  // Only says that there is one to acknowledge.
  } else if (note == HOST_NOTE_ACKNOWLEDGED && !std::exchange(open_[id], {}).empty()) {
    add(Promises::Kind::kAcknowledged, id);
    acknowledged();
  }
}

// A read outside a transaction is promised nothing while another thread is inside one.
void PromiseRecorder::read(Thread& thread, const host_request& request) {
  const bool inside = running_.count(thread.id()) != 0;
  if (!inside && !running_.empty()) return;
  std::string found(request.b, 0);
  thread.memory().copyIn(found.data(), request.c, request.b);
  audit_.check(request.a, found, open_[thread.id()]);
  if (!inside) return;
  history_.charge(sizeof(Operation));
  open_[thread.id()].push_back({Operation::kRead, request.a, request.b, {}});
}

void PromiseRecorder::asked(Thread& thread, host_request& request) {
  if (request.b > 2 * kGiB) throw BadInput("crash search follows blocks of at most 2 GiB");
  if (request.question == HOST_TELL_ROOT) {
    add(Promises::Kind::kRoot, request.a, request.b);
    return;
  }
  if (request.question == HOST_TELL_READ) {
    read(thread, request);
    return;
  }
  Operation operation{request.question == HOST_TELL_FREE ? Operation::kFree : Operation::kAlloc,
                      request.a,
                      request.b,
                      {}};
  if (request.question == HOST_TELL_WRITE) {
    operation.kind = Operation::kWrite;
    operation.bytes.resize(request.b);
    thread.memory().copyIn(operation.bytes.data(), request.c, request.b);
  }
  history_.charge(sizeof operation + operation.bytes.size());
  open_[thread.id()].push_back(std::move(operation));
}

void PromiseRecorder::begin(ObjectChange change) {
  history_.charge(change.contents.pages.size() * kPageBytes);
  changing_[change.name] = promises_.changes.size();
  add(Promises::Kind::kChanging, 0, promises_.changes.size());
  promises_.changes.push_back(std::move(change));
}

void PromiseRecorder::creating(const std::string& name, const std::string& key, uint64_t size) {
  begin({ObjectChange::Kind::kCreate, name, {key, size, {}}});
}

void PromiseRecorder::destroying(const std::string& name) {
  begin({ObjectChange::Kind::kDestroy, name, {}});
}

void PromiseRecorder::syncing(const std::string& name, const Snapshot& pages) {
  const std::optional<ObjectContents>& before = objects_[name];
  if (!before)
    throw BadInput("crash search cannot follow " + name + ", which pcreate did not make");
  ObjectChange change{ObjectChange::Kind::kSync, name, {}};
  for (const auto& [page, bytes] : pages) {
    if (*bytes != before->at(page))
      change.contents.pages[page] = std::make_shared<PageData>(*bytes);
  }
  if (!change.contents.pages.empty()) begin(std::move(change));
}

void PromiseRecorder::done(const std::string& name) {
  const auto change = changing_.extract(name);
  if (change.empty()) return;
  promises_.changes[change.mapped()].applyTo(objects_[name]);
  add(Promises::Kind::kChanged, 0, change.mapped());
  acknowledged();
}

}  // namespace sspsim::engine
