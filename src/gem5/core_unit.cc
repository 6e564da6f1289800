#include "gem5/core_unit.h"

#include <algorithm>
#include <utility>

#include "gem5/formatter.h"
#include "gem5/machine.h"
#include "gem5/message_link.h"
#include "gem5/persistence_controller.h"
#include "gem5/watchdog.h"
#include "sim/system.hh"

namespace sspsim::gem5_host {
namespace {

using gem5::MemCmd;
using gem5::statistics::units::Count;

constexpr size_t kCombiningBuffers = 4;  // As on the engine.
constexpr Addr kNoAddress = ~Addr{0};

// A locked instruction is admitted at its read, which is never speculative.
bool stores(PacketPtr packet) { return packet->isWrite() || packet->isLockedRMW(); }
bool keepsOrder(PacketPtr packet) { return stores(packet) || packet->isClean(); }
Copies copiesOf(PacketPtr clean) {
  return clean->isInvalidate() ? Copies::kInvalidate : Copies::kKeep;
}

}  // namespace

CoreUnit::CoreUnit(const gem5::SspCoreUnitParams& params)
    : ClockedObject(params),
      controller_(*params.controller),
      machine_(controller_.machine()),
      id_((machine_.attach(params.core, *this), params.core)),
      requestor_(controller_.system().getRequestorId(this)),
      forGuest_(controller_.system().getRequestorId(this, "guest")),
      cpuSide_(name() + ".cpu_side", {[this](PacketPtr packet) {
                                        receive(packet);
                                        return true;
                                      },
                                      [this](PacketPtr packet) { return receiveAtomic(packet); },
                                      [this](PacketPtr packet) { receiveFunctional(packet); },
                                      [this] { return cacheSide_.getAddrRanges(); }}),
      linkIn_(name() + ".link_in",
              [this](PacketPtr message) {
                ++flips_;
                delete message;
              }),
      cacheSide_(*this, requestor_),
      walkSide_(name() + ".walk_side", requestor_),
      linkOut_(name() + ".link_out", requestor_),
      timeline_(*this),
      walker_(machine_, id_, timeline_, {clockPeriod(), params.walk_latency, params.walkers},
              [this] { advance(); }),
      doorbell_(controller_, id_),
      dozer_(controller_.params().cpus.at(id_), timeline_),
      accesses_(this, "accesses", Count::get(), "Timed accesses from the CPU"),
      heldAccesses_(this, "heldAccesses", Count::get(), "Accesses that could not pass at once"),
      heldCycles_(this, "heldCycles", gem5::statistics::units::Cycle::get(),
                  "Time that accesses were held, summed"),
      doorbells_(this, "doorbells", Count::get(), "Timed accesses to the doorbell page"),
      guestFlushes_(this, "flushes", Count::get(), "clwb, clflushopt, clflush and streamed lines"),
      flips_(this, "flipsReceived", Count::get(), "Broadcasts from other cores") {}

gem5::Port& CoreUnit::getPort(const std::string& name, gem5::PortID index) {
  if (name == "cpu_side") return cpuSide_;
  if (name == "mem_side") return cacheSide_;
  if (name == "walk_side") return walkSide_;
  if (name == "link_out") return linkOut_;
  if (name == "link_in") return linkIn_;
  return ClockedObject::getPort(name, index);
}

void CoreUnit::init() { walker_.readThrough(walkSide_.isConnected() ? walkSide_ : cacheSide_); }

void CoreUnit::regProbeListeners() {
  watch_.emplace(*controller_.params().cpus.at(id_), [this] { fence(); });
}

gem5::DrainState CoreUnit::drain() {
  const auto idle = [this] {
    return waiting_.empty() && walker_.idle() && timeline_.empty() && cpuSide_.idle() &&
           cacheSide_.idle() && flushes_ + syscallStores_ == 0;
  };
  return drainWhen(*this, idle, [this] { signalDrainDone(); });
}

void CoreUnit::receive(PacketPtr packet) {
  ++accesses_;
  if (packet->isWrite()) controller_.watchdog().stored(packet);
  // A Timing CPU does not show the fence before a locked instruction, which may read two lines.
  if (packet->cmd == MemCmd::LockedRMWReadReq && !std::exchange(locked_, true)) fence();
  if (packet->cmd == MemCmd::LockedRMWWriteReq) {
    locked_ = false;
    // The L1D has pinned the line since the read, so nothing may come between.
    if (controller_.formatting() && machine_.inHeap(packet->getAddr())) {
      format(packet);
      answer(packet);
    } else {
      cacheSide_.send(packet);
    }
    return;
  }
  if (packet->isWrite() && !controller_.formatting() && watch_->streams(packet)) {
    stream(packet->getBlockAddr(kLineBytes));
  }
  waiting_.push_back({packet, gem5::curTick()});
  advance();
}

// gem5 caches a streaming store like any other. Its line is flushed and evicted when it would
// leave a write-combining buffer.
void CoreUnit::stream(Addr line) {
  if (streamsTo(line)) return;
  if (streams_.size() == kCombiningBuffers) flushOldestStream();
  streams_.push_back(line);
}

void CoreUnit::flushOldestStream() {
  waiting_.push_back({makePacket(forGuest_, MemCmd::CleanInvalidReq, streams_.front(), kLineBytes),
                      gem5::curTick()});
  streams_.erase(streams_.begin());
}

// The CPU cannot be held at a fence, so whatever it next stores, flushes or rings waits instead.
void CoreUnit::fence() {
  while (!streams_.empty()) flushOldestStream();
  if (waiting_.empty() ? flushes_ == 0 : waiting_.back().packet == nullptr) return;
  waiting_.push_back({nullptr, gem5::curTick()});
  advance();
}

void CoreUnit::advance() {
  if (!controller_.running()) return;
  heldLines_.clear();
  size_t kept = 0;
  for (Access& access : waiting_) {
    const PacketPtr packet = access.packet;
    const bool ordered = packet == nullptr || keepsOrder(packet);
    const Addr line = packet != nullptr ? packet->getBlockAddr(kLineBytes) : kNoAddress;
    const bool behind = ordered ? !heldLines_.empty() || asleep_
                                : std::count(heldLines_.begin(), heldLines_.end(), line) != 0;
    if (behind || !Machine::guarded([&] { return attempt(access); })) {
      if (ordered) heldLines_.push_back(line);
      waiting_[kept++] = access;
    } else if (packet != nullptr && access.arrived != gem5::curTick()) {
      ++heldAccesses_;
      heldCycles_ += ticksToCycles(gem5::curTick() - access.arrived);
    }
  }
  waiting_.resize(kept);
}

void CoreUnit::resumeAt(gem5::Tick time) {
  timeline_.at(time, [this] { advance(); });
}

bool CoreUnit::passes(Gate gate) {
  asleep_ = !gate.open;
  // The CPU does not wait for a system call's stores.
  if (asleep_ && syscallStores_ == 0) dozer_.start();
  return gate.open;
}

void CoreUnit::wake() {
  asleep_ = false;
  dozer_.stop();
  walker_.wake();
  advance();
}

bool CoreUnit::attempt(Access& access) {
  const PacketPtr packet = access.packet;
  if (packet == nullptr) return flushes_ == 0;
  if (access.admittedFor != 0) {
    if (gem5::curTick() < access.admittedFor) return false;
    cacheSide_.send(packet);
    return true;
  }
  // A locked instruction that spans two lines holds the first, which the hardware may be awaiting.
  if (machine_.settling() && !packet->isLockedRMW()) return false;
  if (keepsOrder(packet) && !isOwn(packet) && syscallStores_ != 0) return false;
  const Addr address = packet->getAddr();
  if (machine_.inDoorbell(address)) return ring(packet);
  const bool heap = machine_.inHeap(address);
  if (heap && controller_.formatting()) {
    format(packet);
    answer(packet);
    return true;
  }

  TlbEntry* entry = walker_.translate(address);
  if (entry == nullptr) return false;
  if (!heap) return useDram(packet);
  const Line line = machine_.lineAt(address);
  if ((entry->flipping & bitOf(line)) != 0) return false;
  if (packet->isClean()) {
    flush(packet, line);
    return true;
  }
  if (!stores(packet)) {
    machine_.lines().loading(line, id_);
  } else if (!admit(access, *entry, line)) {
    return false;
  }
  cacheSide_.send(packet);
  return true;
}

bool CoreUnit::ring(PacketPtr packet) {
  const std::optional<Gate> gate = doorbell_.ring(packet, [this, packet] { answer(packet); });
  if (!gate) return true;
  if (!passes(*gate)) return false;
  ++doorbells_;
  answer(packet, gate->delay);
  return true;
}

bool CoreUnit::useDram(PacketPtr packet) {
  DramFlushes& dram = machine_.dramFlushes();
  const Addr line = packet->getBlockAddr(kLineBytes);
  if (keepsOrder(packet) && dram.holds(line)) {
    asleep_ = true;
    dram.whenReleased(line, [this] {
      asleep_ = false;
      advance();
    });
    return false;
  }
  if (!packet->isClean()) {
    if (stores(packet)) dram.storeSent(line);
    cacheSide_.send(packet);
    return true;
  }
  ++guestFlushes_;
  ++flushes_;
  machine_.hardware().countDramFlush();
  // Machine::writeBack says why a clean must not keep a line that another core may hold dirty.
  const bool alone = controller_.system().threads.numRunning() == 1;
  dram.flush(cacheSide_, line, alone ? copiesOf(packet) : Copies::kInvalidate, [this, packet] {
    answer(packet);
    flushed();
  });
  return true;
}

bool CoreUnit::admit(Access& access, TlbEntry& entry, Line line) {
  controller_.heapWritten();
  DirtyLines& lines = machine_.lines();
  const bool admitted = (entry.updated & bitOf(line)) != 0;
  // Admitting a line may move the rest of its unit too.
  const unsigned unit = admitted ? 1 : machine_.hardware().design().unitLines();
  for (unsigned i = 0; i < unit; ++i) {
    const Line member{raw(line) / unit * unit + i};
    if (!lines.claimedByOther(member, id_)) continue;
    asleep_ = true;
    lines.whenUnclaimed(member, [this] {
      asleep_ = false;
      resume();
    });
    return false;
  }
  const Gate gate = admitted ? Gate::pass() : machine_.store(id_, entry, line);
  if (!passes(gate)) return false;
  lines.claim(line, id_);
  if (gate.delay == 0) return true;
  access.admittedFor = gem5::curTick() + gate.delay * clockPeriod();
  resumeAt(access.admittedFor);
  return false;
}

// O3 sends a flush only once the last is answered. So it is answered at once, which lets a run of
// them overlap, and the next fence waits for them all.
void CoreUnit::flush(PacketPtr packet, Line line) {
  ++guestFlushes_;
  ++flushes_;
  machine_.hardware().flush(id_, line, copiesOf(packet), [this] {
    machine_.after(controller_.params().wake_latency, [this] { flushed(); });
  });
  answer(packet);
}

void CoreUnit::flushed() {
  if (--flushes_ == 0) resume();
}

void CoreUnit::respond(PacketPtr packet) {
  if (machine_.inHeap(packet->getAddr())) {
    const Line line = machine_.lineAt(packet->getAddr());
    if (packet->isWrite()) {
      Machine::guarded([&] { machine_.lines().stored(line, id_, packet); });
      machine_.lines().release(line);
    } else if (packet->cmd == MemCmd::ReadResp && !controller_.formatting()) {
      Machine::guarded([&] { machine_.lines().checkLoad(line, packet); });
    }
  } else if (packet->isWrite()) {
    machine_.dramFlushes().storeAnswered(packet->getBlockAddr(kLineBytes));
  }
  if (!isOwn(packet)) {
    cpuSide_.send(packet);
    return;
  }
  delete packet;
  if (--syscallStores_ == 0) resume();
}

void CoreUnit::answer(PacketPtr packet, Cycle delay) {
  if (isOwn(packet)) {
    delete packet;
    return;
  }
  packet->makeResponse();
  timeline_.at(clockEdge(gem5::Cycles(1 + delay)), [this, packet] { cpuSide_.send(packet); });
}

void CoreUnit::broadcast(Done arrived) {
  const PacketPtr message = makePacket(requestor_, Link::kBroadcast, 0, kWordBytes);
  message->pushSenderState(new Completion(std::move(arrived)));
  linkOut_.send(message);
}

void CoreUnit::sendToController(Done arrived) {
  if (fetches_ != 0) {
    heldMessages_.push_back(std::move(arrived));
    return;
  }
  const PacketPtr message = makePacket(requestor_, Link::kToController, 0, kWordBytes);
  message->pushSenderState(new Completion(std::move(arrived)));
  linkOut_.send(message);
}

void CoreUnit::fetch(Line line) {
  ++fetches_;
  cacheSide_.read(machine_.addressOf(line), kLineBytes, [this] {
    if (--fetches_ != 0) return;
    for (Done& arrived : std::exchange(heldMessages_, {})) sendToController(std::move(arrived));
  });
}

// A system call cannot wait, so its writes to the heap follow it as ordinary stores of this core.
void CoreUnit::receiveFunctional(PacketPtr packet) {
  const Addr address = packet->getAddr();
  if (machine_.inDoorbell(address)) failRun("a system call was given the doorbell page");
  if (!machine_.inHeap(address)) {
    cacheSide_.sendFunctional(packet);
    return;
  }
  if (controller_.formatting()) {
    format(packet);
  } else if (packet->isRead()) {
    packet->setDataFromBlock(bytesOf(machine_.lines().newest(machine_.lineAt(address))),
                             kLineBytes);
  } else {
    ++syscallStores_;
    waiting_.push_back({makePacket(forGuest_, MemCmd::WriteReq, address, packet->getSize(),
                                   packet->getConstPtr<uint8_t>()),
                        gem5::curTick()});
    if (syscallStores_ == 1) resume();
  }
  packet->makeResponse();
}

gem5::Tick CoreUnit::receiveAtomic(PacketPtr packet) {
  if (packet->isWrite()) controller_.watchdog().stored(packet);
  const bool bell = machine_.inDoorbell(packet->getAddr());
  if (!bell && !machine_.inHeap(packet->getAddr())) return cacheSide_.sendAtomic(packet);
  if (!controller_.formatting()) {
    failInput("outside untimed set-up, the heap and the doorbell need an O3 or Timing CPU");
  }
  if (bell) {
    // The hardware is idle in set-up, so a region's edge falls before the next instruction anyway.
    Machine::guarded([&] { doorbell_.ring(packet, [] {}); });
  } else {
    format(packet);
  }
  packet->makeResponse();
  return 0;
}

void CoreUnit::format(PacketPtr packet) {
  const Line line = machine_.lineAt(packet->getAddr());
  controller_.formatter()->access(line, packet);
  if (!packet->isWrite()) return;
  controller_.heapWritten();
  // A load from before the set-up, even one on a wrong path, has left a copy behind.
  if (machine_.cachesMayHoldHeap()) machine_.refreshCopies(line);
}

}  // namespace sspsim::gem5_host
