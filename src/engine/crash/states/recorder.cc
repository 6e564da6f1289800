#include "engine/crash/states/recorder.h"

#include "persist/power_cut.h"

namespace sspsim::engine {
namespace {

using EventKind = History::Kind;

constexpr uint64_t kMostRecordBytes = 2 * kGiB;

}  // namespace

HistoryRecorder::HistoryRecorder(Simulation& simulation, History& history, Advisor& advisor,
                                 bool sectionsAreAtomic, uint64_t mostPoints)
    : machine_(simulation.get<Machine>()),
      clock_(simulation.get<GuestClock>()),
      threads_(simulation.get<ThreadScheduler>()),
      program_(simulation.get<Program>()),
      heap_(simulation.get<HeapView>()),
      library_(program_),
      history_(history),
      advisor_(advisor),
      sectionsAreAtomic_(sectionsAreAtomic),
      cachesDrain_(machine_.hardware().nvram().cachesAreDurable()),
      mostPoints_(mostPoints) {
  simulation.get<HeapView>().observe(this);
  simulation.get<Process>().followCalls();
  simulation.get<AddressSpace>().onSupplied([this](uint64_t page, GuestAddr frame) {
    history_.mallocFrames.insert(frame);
    if (!history_.mallocPages.emplace(page, frame).second)
      add({EventKind::kSupplied, 0, 0, 0, page, raw(frame)});
  });
  history.tears = machine_.hardware().nvram().domain() == Domain::kMedia;
  const auto start = [this, &simulation] {
    history_.start = simulation.get<LogicalHeap>().contents().copy();
  };
  start();
  simulation.get<UntimedSetup>().onFormatted(start);
}

Thread* HistoryRecorder::guestOn(CoreId core) const {
  Thread* thread = threads_.on(core);
  return thread != nullptr && thread->isGuests() ? thread : nullptr;
}

// The kernel is apart, since a program cannot count on the fences that a system call happens to
// run.
uint16_t HistoryRecorder::agentOn(CoreId core, bool kernel) const {
  const Thread* thread = guestOn(core);
  return kernel || thread == nullptr ? core : kMaxCores + thread->id() % (UINT16_MAX - kMaxCores);
}

SiteId HistoryRecorder::siteOn(CoreId core, uint64_t pc) {
  Thread* thread = guestOn(core);
  if (thread == nullptr) return 0;
  const CallStack::Site site = thread->calls().siteOf(pc != 0 ? pc : thread->executor().pc());
  SiteId& id = siteIds_[checksum(site.data(), site.size()) >> 1];
  if (id == 0) {
    id = history_.sites.size();
    history_.sites.push_back(site);
    history_.inLibrary.push_back(library_.inside(thread->calls()));
    charge(sizeof site);
  }
  return id;
}

void HistoryRecorder::charge(uint64_t bytes) {
  if (bytes <= kMostRecordBytes && (bytes_ += bytes) <= kMostRecordBytes) return;
  throw BadInput("the run is too long for crash search, whose record holds at most " +
                 std::to_string(kMostRecordBytes / kGiB) + " GiB: shorten it, as with --tx");
}

void HistoryRecorder::add(const History::Event& event) {
  charge(sizeof event);
  history_.events.push_back(event);
}

void HistoryRecorder::addPoint(EventKind kind, SiteId site) {
  if (!clock_.timed()) return;
  history_.pointEvents.push_back(history_.events.size());
  add({kind, 0, 0, site, 0, machine_.now()});
  if (recovering_) {
    ++history_.recoveryPoints;
  } else if (history_.points() - history_.recoveryPoints == mostPoints_) {
    throw PowerLost();
  }
}

// One instruction changes a cached line in one step, and a hardware transaction all of its lines.
bool HistoryRecorder::joinsLastStore(CoreId core, Line line, StoreKind kind) {
  Thread* thread = guestOn(core);
  std::optional<Origin> origin;
  if (thread != nullptr && !thread->inKernel()) {
    origin = {agentOn(core, false), thread->calls().blocksEntered(), thread->executor().pc(),
              kind == StoreKind::kTransactional ? kNoLine : line};
  }
  return std::exchange(lastStore_, origin) == origin && origin;
}

void HistoryRecorder::stored(CoreId core, uint64_t word, uint64_t value, StoreKind kind) {
  if (!clock_.timed()) return;
  const Thread* thread = guestOn(core);
  History::Event store{
      EventKind::kStored, 0,    agentOn(core, thread == nullptr || thread->inKernel()),
      siteOn(core),       word, value};
  if (joinsLastStore(core, lineAt(word), kind)) store.flags |= History::kJoined;
  if (kind == StoreKind::kStreaming) store.flags |= History::kStreaming;
  advisor_.stored(store.site, lineAt(word), value, pointsToDram(program_, value));

  Section& section = sections_[core];
  section.recovered |= section.inHandler && word == SSP_LOG_COUNT && sectionsAreAtomic_;
  if (section.open && !section.inHandler) section.stores.push_back(store);
  if (!section.open || !section.recovered) addPlainStore(store);
}

void HistoryRecorder::addPlainStore(History::Event store) {
  const bool streams = (store.flags & History::kStreaming) != 0;
  if (cachesDrain_ && !streams) {
    if ((store.flags & History::kJoined) == 0) addPoint(EventKind::kStorePoint, store.site);
    store.flags |= History::kDurable;
  }
  add(store);
  if (streams) addFlush(store.agent, lineAt(store.subject), store.site);
}

void HistoryRecorder::addFlush(uint16_t agent, Line line, SiteId site) {
  add({EventKind::kFlushing, 0, agent, site, raw(line), 0});
  flushing_[agent] = true;
}

void HistoryRecorder::flushing(CoreId core, Line line, FlushKind kind) {
  if (kind == FlushKind::kCombining) return;
  const uint16_t agent = agentOn(core, kind == FlushKind::kKernels);
  // Under eADR only a streaming store is left for a flush to wait for.
  if (cachesDrain_ && flushing_.find(agent) == nullptr) return;
  const SiteId site = siteOn(core);
  if (kind != FlushKind::kKernels && !cachesDrain_) advisor_.flushing(site, line, agent);
  if (kind != FlushKind::kOrdered) return addFlush(agent, line, site);
  flushedInOrder_[agent] = true;
  addPoint(EventKind::kFlushPoint, site);
  add({EventKind::kPersisted, 0, agent, site, raw(line), 0});
}

void HistoryRecorder::fenced(CoreId core, Fence fence) {
  const bool kernels = fence.kind == Fence::kKernels;
  const uint16_t agent = agentOn(core, kernels);
  // Some processors order a clflush only by a fence, so one that follows it is not called needless.
  const bool needed = flushing_.find(agent) != nullptr || flushedInOrder_.find(agent) != nullptr;
  flushedInOrder_.erase(agent);
  Thread* thread = guestOn(core);
  if (fence.kind <= Fence::kFull && !cachesDrain_ && thread != nullptr &&
      !thread->calls().blockHasRung()) {
    advisor_.fenced(siteOn(core, fence.pc), needed, fence.kind == Fence::kFull);
  }
  addFence(core, agent, fence.pc);
  // Under eADR msync flushes nothing, so its fence must stand for the thread's own.
  if (kernels && cachesDrain_) addFence(core, agentOn(core, false), 0);
}

void HistoryRecorder::addFence(CoreId core, uint16_t agent, uint64_t pc) {
  if (flushing_.find(agent) == nullptr) return;
  flushing_.erase(agent);
  addPoint(EventKind::kFencePoint, siteOn(core, pc));
  add({EventKind::kFenced, 0, agent, 0, 0, 0});
}

// A committed line is durable whole, with any plain stores that it had before.
void HistoryRecorder::commit(CoreId core) {
  const Section& section = sections_[core];
  if (!section.recovered || section.stores.empty()) return;
  point(EventKind::kCommitPoint, core);
  for (auto store = section.stores.begin(); store != section.stores.end(); ++store) {
    add(*store);
    const Line line = lineAt(store->subject);
    if (store + 1 != section.stores.end() && lineAt(store[1].subject) == line) continue;
    add({EventKind::kPersisted, 0, store->agent, store->site, raw(line), 0});
  }
}

void HistoryRecorder::ringing(CoreId core, ssp_doorbell bell, uint64_t value) {
  if (!clock_.timed()) return;
  Section& section = sections_[core];
  if (bell == SSP_BELL_BEGIN) section = {true, false, sectionsAreAtomic_, {}};
  if (bell == SSP_BELL_FALLBACK_BEGIN) section = {true, true, false, {}};
  if (bell >= SSP_BELL_FALLBACK_LOG) section.inHandler = bell != SSP_BELL_FALLBACK_RESUME;
  if (bell == SSP_BELL_END || (bell == SSP_BELL_FALLBACK_CLOSE && value != 0)) commit(core);
}

void HistoryRecorder::rung(CoreId core, ssp_doorbell bell) {
  if (bell != SSP_BELL_END && bell != SSP_BELL_ABORT && bell != SSP_BELL_FALLBACK_END) return;
  const Section section = std::exchange(sections_[core], {});
  if (section.recovered || bell == SSP_BELL_FALLBACK_END) return;
  // A rollback of plain stores changes the heap with no store of the guest's.
  FlatMap<uint64_t, uint64_t> latest;
  for (const History::Event& store : section.stores) latest[store.subject] = store.value;
  for (History::Event store : section.stores) {
    store.flags = 0;
    store.value = heap_.line(lineAt(store.subject))[wordOf(NvAddr{store.subject})];
    if (std::exchange(latest[store.subject], store.value) != store.value) addPlainStore(store);
  }
}

}  // namespace sspsim::engine
