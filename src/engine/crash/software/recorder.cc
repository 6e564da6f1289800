#include "engine/crash/software/recorder.h"

#include "engine/modules/pmo/objects.h"
#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kMostBytes = 2 * kGiB;

}  // namespace

HistoryRecorder::HistoryRecorder(Simulation& simulation, History& history, uint64_t mostPoints)
    : machine_(simulation.get<Machine>()),
      clock_(simulation.get<GuestClock>()),
      history_(history),
      mostPoints_(mostPoints),
      cachesDrain_(machine_.hardware().nvram().cachesAreDurable()),
      followsObjects_(simulation.services().find<Objects>() != nullptr),
      recovering_(history.recovered.has_value()) {
  simulation.get<HeapView>().observe(this);
  simulation.get<Notes>().observe(this);
  if (followsObjects_) simulation.get<Objects>().observe(this);
  for (const auto& [name, expected] : history.expected.objects)
    objects_[name] = expected.acknowledged;
  const auto start = [this] { history_.nvram = machine_.hardware().nvram().array().copy(); };
  start();
  simulation.get<UntimedSetup>().onFormatted(start);
}

void HistoryRecorder::add(History::Kind kind, CoreId core, uint64_t subject, uint64_t value) {
  if ((bytes_ += sizeof(History::Event)) > kMostBytes) {
    throw BadInput("the run is too long for crash search, whose record holds at most " +
                   std::to_string(kMostBytes / kGiB) + " GiB: shorten it, as with --tx");
  }
  history_.events.push_back({kind, static_cast<uint8_t>(core), subject, value});
}

void HistoryRecorder::point(History::Kind kind) {
  if (!clock_.timed()) return;
  add(kind, 0, 0, machine_.now());
  ++history_.points;
  if (recovering_) {
    ++history_.recoveryPoints;
  } else if (history_.points - history_.recoveryPoints == mostPoints_) {
    throw PowerLost();
  }
}

void HistoryRecorder::stored(CoreId core, uint64_t word, uint64_t value) {
  if (!clock_.timed()) return;
  add(History::Kind::kStored, core, word, value);
  if (cachesDrain_) point(History::Kind::kStorePoint);
}

void HistoryRecorder::flushing(CoreId core, Line line) {
  if (cachesDrain_) return;
  add(History::Kind::kFlushing, core, raw(line));
  flushingCores_ |= uint64_t{1} << core;
}

// Whatever a cut could leave since the last fence, one just before this fence can leave too.
void HistoryRecorder::fenced(CoreId core) {
  if ((flushingCores_ >> core & 1) == 0) return;
  flushingCores_ &= ~(uint64_t{1} << core);
  point(History::Kind::kFencePoint);
  add(History::Kind::kFenced, core, 0);
}

void HistoryRecorder::noted(Thread& thread, host_note note) {
  const auto id = static_cast<uint64_t>(thread.id());
  if (note == HOST_NOTE_BEGUN) running_.insert(id);
  if (note == HOST_NOTE_ACKNOWLEDGED) running_.erase(id);
  if (note == HOST_NOTE_OPENED) {
    add(History::Kind::kOpened, 0, 0);
    recovering_ = false;
  } else if (note == HOST_NOTE_COMMITTING && !open_[id].empty()) {
    add(History::Kind::kCommitting, 0, id, history_.transactions.size());
    audit_.commit(open_[id]);
    history_.transactions.push_back(std::move(open_[id]));
    open_[id] = {Operation{}};  // Only says that there is one to acknowledge.
  } else if (note == HOST_NOTE_ACKNOWLEDGED && !std::exchange(open_[id], {}).empty()) {
    add(History::Kind::kAcknowledged, 0, id);
    point(History::Kind::kAcknowledgementPoint);
  }
}

// A read outside a transaction is promised nothing while another thread is inside one.
void HistoryRecorder::read(Thread& thread, const host_request& request) {
  const bool inside = running_.count(thread.id()) != 0;
  if (!inside && !running_.empty()) return;
  std::string found(request.b, 0);
  thread.memory().copyIn(found.data(), request.c, request.b);
  audit_.check(request.a, found, open_[thread.id()]);
  if (!inside) return;
  bytes_ += sizeof(Operation);
  open_[thread.id()].push_back({Operation::kRead, request.a, request.b, {}});
}

void HistoryRecorder::asked(Thread& thread, host_request& request) {
  if (request.b > kMostBytes) throw BadInput("crash search follows blocks of at most 2 GiB");
  if (request.question == HOST_TELL_ROOT) {
    add(History::Kind::kRoot, 0, request.a, request.b);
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
  bytes_ += sizeof operation + operation.bytes.size();
  open_[thread.id()].push_back(std::move(operation));
}

void HistoryRecorder::begin(ObjectChange change) {
  bytes_ += change.contents.pages.size() * kPageBytes;
  changing_[change.name] = history_.changes.size();
  add(History::Kind::kChanging, 0, 0, history_.changes.size());
  history_.changes.push_back(std::move(change));
}

void HistoryRecorder::creating(const std::string& name, const std::string& key, uint64_t size) {
  begin({ObjectChange::Kind::kCreate, name, {key, size, {}}});
}

void HistoryRecorder::destroying(const std::string& name) {
  begin({ObjectChange::Kind::kDestroy, name, {}});
}

void HistoryRecorder::syncing(const std::string& name, const Snapshot& pages) {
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

void HistoryRecorder::done(const std::string& name) {
  const auto change = changing_.extract(name);
  if (change.empty()) return;
  history_.changes[change.mapped()].applyTo(objects_[name]);
  add(History::Kind::kChanged, 0, 0, change.mapped());
  point(History::Kind::kAcknowledgementPoint);
}

}  // namespace sspsim::engine
