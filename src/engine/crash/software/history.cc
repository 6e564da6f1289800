#include "engine/crash/software/history.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

constexpr uint64_t kMostBytes = 2 * kGiB;
// A report shows this many of the latest lines.
constexpr size_t kRecentLines = 12;

uint64_t digestOf(Line line, const LineData& data) {
  return checksum(data.data(), data.size(), mix(raw(line)));
}

}  // namespace

Historian::Historian(Simulation& simulation, History& history, uint64_t mostPoints)
    : simulation_(simulation),
      history_(history),
      mostPoints_(mostPoints),
      cachesDrain_(simulation.machine().hardware().nvram().cachesAreDurable()),
      followsObjects_(simulation.process().kernel.objects.options.scheme != ObjectScheme::kNone),
      recovering_(history.recovered.has_value()) {
  simulation.heap().observe(this);
  simulation.notes().observe(this);
  simulation.process().kernel.objects.witness = this;
  for (const auto& [name, promise] : history.promise.objects) objects_[name] = promise.sure;
  const auto start = [this] {
    history_.nvram = simulation_.machine().hardware().nvram().array().copy();
  };
  start();
  simulation.onFormatted(start);
}

void Historian::add(History::Kind kind, CoreId core, uint64_t subject, uint64_t value) {
  if ((bytes_ += sizeof(History::Event)) > kMostBytes) {
    throw BadInput("the run is too long for crash search, whose record holds at most " +
                   std::to_string(kMostBytes / kGiB) + " GiB: shorten it, as with --tx");
  }
  history_.events.push_back({kind, static_cast<uint8_t>(core), subject, value});
}

void Historian::point(History::Kind kind) {
  if (!simulation_.timed()) return;
  add(kind, 0, 0, simulation_.machine().now());
  ++history_.points;
  if (recovering_) {
    ++history_.recoveryPoints;
  } else if (history_.points - history_.recoveryPoints == mostPoints_) {
    throw PowerLost();
  }
}

void Historian::stored(CoreId core, uint64_t word, uint64_t value) {
  if (!simulation_.timed()) return;
  add(History::Kind::kStored, core, word, value);
  if (cachesDrain_) point(History::Kind::kStorePoint);
}

void Historian::flushing(CoreId core, Line line) {
  if (cachesDrain_) return;
  add(History::Kind::kFlushing, core, raw(line));
  flushingCores_ |= uint64_t{1} << core;
}

// Whatever a cut could leave since the last fence, one just before this fence can leave too.
void Historian::fenced(CoreId core) {
  if ((flushingCores_ >> core & 1) == 0) return;
  flushingCores_ &= ~(uint64_t{1} << core);
  point(History::Kind::kFencePoint);
  add(History::Kind::kFenced, core, 0);
}

void Historian::noted(Thread& thread, host_note note) {
  const auto id = static_cast<uint64_t>(thread.id);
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
void Historian::read(Thread& thread, const host_request& request) {
  const bool inside = running_.count(thread.id) != 0;
  if (!inside && !running_.empty()) return;
  std::string found(request.b, 0);
  thread.copyIn(found.data(), request.c, request.b);
  audit_.check(request.a, found, open_[thread.id]);
  if (!inside) return;
  bytes_ += sizeof(Operation);
  open_[thread.id].push_back({Operation::kRead, request.a, request.b, {}});
}

void Historian::asked(Thread& thread, host_request& request) {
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
    thread.copyIn(operation.bytes.data(), request.c, request.b);
  }
  bytes_ += sizeof operation + operation.bytes.size();
  open_[thread.id].push_back(std::move(operation));
}

void Historian::begin(ObjectChange change) {
  bytes_ += change.contents.pages.size() * kPageBytes;
  changing_[change.name] = history_.changes.size();
  add(History::Kind::kChanging, 0, 0, history_.changes.size());
  history_.changes.push_back(std::move(change));
}

void Historian::creating(const std::string& name, const std::string& key, uint64_t size) {
  begin({ObjectChange::Kind::kCreate, name, {key, size, {}}});
}

void Historian::destroying(const std::string& name) {
  begin({ObjectChange::Kind::kDestroy, name, {}});
}

void Historian::syncing(const std::string& name, const Attachment::Snapshot& pages) {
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

void Historian::done(const std::string& name) {
  const auto change = changing_.extract(name);
  if (change.empty()) return;
  history_.changes[change.mapped()].applyTo(objects_[name]);
  add(History::Kind::kChanged, 0, 0, change.mapped());
  point(History::Kind::kAcknowledgementPoint);
}

Walker::Walker(const History& history, const Settings& settings)
    : history_(history),
      domain_(static_cast<Domain>(settings[kDomain])),
      seed_(settings[kSeed]),
      sure_(history.nvram.copy()),
      promise_(history.promise) {}

void Walker::seek(uint64_t point) {
  while (point_ < point) apply(history_.events[next_++]);
}

void Walker::apply(const History::Event& event) {
  switch (event.kind) {
    case History::Kind::kStored: {
      const Line line = lineAt(event.subject);
      unfenced_[line].push_back({next_, event.value, wordOf(NvAddr{event.subject})});
      if (domain_ == Domain::kEadr) secure(line, next_ + 1);
      return;
    }
    case History::Kind::kFlushing:
      flushes_[event.core].emplace_back(Line{event.subject}, next_);
      return;
    case History::Kind::kFenced:
      for (const auto& [line, when] : std::exchange(flushes_[event.core], {})) secure(line, when);
      return;
    case History::Kind::kRoot:
      promise_.contents.setRoot({event.subject, event.value});
      break;
    case History::Kind::kCommitting:
      promise_.inDoubt.emplace_back(event.subject, history_.transactions[event.value]);
      break;
    case History::Kind::kAcknowledged:
      acknowledge(event.subject);
      break;
    case History::Kind::kOpened:
      if (history_.recovered && point_ == history_.recoveryPoints) {
        promise_.contents = *history_.recovered;
        promise_.inDoubt.clear();
      }
      break;
    case History::Kind::kChanging:
    case History::Kind::kChanged: {
      const ObjectChange& change = history_.changes[event.value];
      ObjectPromise& object = promise_.objects[change.name];
      object.inDoubt = event.kind == History::Kind::kChanging ? &change : nullptr;
      if (object.inDoubt == nullptr) change.applyTo(object.sure);
      break;
    }
    default:
      ++point_;
      return;
  }
  digest_ ^= mix(next_);
}

// Those that it follows are durable too, and come first. So is one that has freed a block of its.
void Walker::acknowledge(uint64_t thread) {
  auto& inDoubt = promise_.inDoubt;
  const auto own = std::find_if(inDoubt.begin(), inDoubt.end(),
                                [&](const auto& entry) { return entry.first == thread; });
  if (own == inDoubt.end()) return;
  const Transaction transaction = std::move(own->second);
  std::vector<uint64_t> followed;
  for (auto earlier = inDoubt.begin(); earlier != own; ++earlier) {
    if (follows(transaction, earlier->second)) followed.push_back(earlier->first);
  }
  inDoubt.erase(own);
  for (const uint64_t other : followed) acknowledge(other);
  for (const Operation& alloc : transaction) {
    if (alloc.kind != Operation::kAlloc) continue;
    const auto frees = [&](const auto& entry) {
      return std::any_of(entry.second.begin(), entry.second.end(), [&](const Operation& free) {
        return free.kind == Operation::kFree &&
               promise_.contents.overlap({alloc.address, alloc.size}) == free.address;
      });
    };
    for (auto other = inDoubt.begin();
         (other = std::find_if(inDoubt.begin(), inDoubt.end(), frees)) != inDoubt.end();) {
      acknowledge(other->first);
    }
  }
  promise_.contents.apply(transaction);
}

LineData Walker::after(Line line, const Stores& stores, size_t count) const {
  LineData data = sure_.read(raw(line) * kLineBytes);
  for (size_t i = 0; i < count; ++i) data[stores[i].word] = stores[i].value;
  return data;
}

void Walker::secure(Line line, uint64_t beforeEvent) {
  const auto found = unfenced_.find(line);
  if (found == unfenced_.end()) return;
  Stores& stores = found->second;
  const auto end = std::find_if(stores.begin(), stores.end(),
                                [&](const Store& store) { return store.event >= beforeEvent; });
  const LineData data = after(line, stores, end - stores.begin());
  LineData& kept = sure_.at(raw(line) * kLineBytes);
  digest_ ^= digestOf(line, kept) ^ digestOf(line, data);
  kept = data;
  stores.erase(stores.begin(), end);
  if (stores.empty()) unfenced_.erase(found);
}

// Back to the earliest that is flushed and awaits a fence, if there is one. A runtime may leave
// lines unflushed for long, and those would crowd out the ones that a missing fence shows in.
size_t Walker::recentOf(const std::vector<std::pair<Line, const Stores*>>& latestFirst) const {
  FlatMap<Line, bool> flushed;
  for (const auto& flushes : flushes_) {
    for (const auto& [line, when] : flushes) flushed[line] = true;
  }
  size_t recent = latestFirst.size();
  while (recent > 0 && flushed.find(latestFirst[recent - 1].first) == nullptr) --recent;
  return recent != 0 ? recent : std::clamp<size_t>(latestFirst.size(), 1, kRecentLines);
}

// The first subset is the most varied. Then come the latest lines alone, all but one, and none.
Walker::State Walker::cut(uint64_t subset) const {
  Random random(mix(mix(seed_) ^ point_) ^ subset);
  std::vector<std::pair<Line, const Stores*>> lines;
  lines.reserve(unfenced_.size());
  for (const auto& [line, stores] : unfenced_) lines.emplace_back(line, &stores);
  std::sort(lines.begin(), lines.end(), [](const auto& a, const auto& b) {
    return a.second->back().event > b.second->back().event;
  });
  const size_t recent = recentOf(lines);
  const size_t singled = random.below(2) == 0 ? recent - 1 : random.below(recent);
  const size_t latest = 1 + random.below(std::max<size_t>(recent - 1, 1));

  State state{{}, {}, digest_};
  for (size_t age = 0; age < lines.size(); ++age) {
    const auto& [line, stores] = lines[age];
    const size_t all = stores->size();
    const bool varied = subset == 0 || subset > 3;
    size_t count = (subset == 1 && age < latest) || (subset == 2 && age != singled) ? all : 0;
    if (varied) count = std::array<size_t, 3>{0, all, random.below(all + 1)}[random.below(3)];
    LineData data = after(line, *stores, count);
    const bool torn = varied && domain_ == Domain::kMedia && count < all && random.below(3) == 0;
    if (torn) {
      const LineData later = after(line, *stores, count + 1 + random.below(all - count));
      forEachBit(random.next() & 0xff, [&](unsigned word) { data[word] = later[word]; });
    }
    const NvAddr address{raw(line) * kLineBytes};
    state.landed.push_back({address, data});
    state.digest ^= digestOf(line, sure_.read(raw(address))) ^ digestOf(line, data);
    if (age >= kRecentLines) continue;
    state.story.push_back("NVRAM " + hex(raw(address)) + ": " + std::to_string(count) + " of " +
                          std::to_string(all) + " unfenced stores landed" +
                          (torn ? ", and some words of later ones" : ""));
  }
  if (lines.size() > kRecentLines) {
    state.story.push_back(std::to_string(lines.size() - kRecentLines) +
                          " older lines with unfenced stores");
  }
  std::reverse(state.story.begin(), state.story.end());
  return state;
}

LineStore Walker::bytesOf(const State& state) const {
  LineStore bytes = sure_.copy();
  for (const LineWrite& write : state.landed) bytes.at(raw(write.address)) = write.data;
  return bytes;
}

std::string Walker::kindOfPoint() const {
  switch (history_.events[next_ - 1].kind) {
    case History::Kind::kFencePoint:
      return "fence";
    case History::Kind::kStorePoint:
      return "store";
    case History::Kind::kAcknowledgementPoint:
      return "acknowledgement";
    default:
      return "exit";
  }
}

}  // namespace sspsim::engine
