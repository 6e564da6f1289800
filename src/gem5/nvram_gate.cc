#include "gem5/nvram_gate.h"

#include <utility>

#include "gem5/machine.h"
#include "gem5/persistence_controller.h"
#include "persist/power_cut.h"
#include "sim/system.hh"

namespace sspsim::gem5_host {

using gem5::MemCmd;
using gem5::statistics::units::Count;

NvramGate::NvramGate(const gem5::SspGateParams& params)
    : ClockedObject(params),
      controller_(*params.controller),
      machine_(controller_.machine()),
      requestor_(controller_.system().getRequestorId(this)),
      writeBuffers_(params.write_buffers),
      writeTail_(params.write_tail),
      cpuSide_(name() + ".cpu_side", {[this](PacketPtr packet) { return receive(packet); },
                                      [this](PacketPtr packet) {
                                        serveAtOnce(packet);
                                        return gem5::Tick{0};
                                      },
                                      [this](PacketPtr packet) { serveAtOnce(packet); },
                                      [this] { return gem5::AddrRangeList{machine_.range()}; }}),
      memorySide_(*this),
      timeline_(*this),
      heapFills_(this, "heapFills", Count::get(), "Heap lines read for the caches"),
      writeBacks_(this, "writeBacks", Count::get(), "Dirty heap lines that left the caches"),
      stalls_(this, "stalls", Count::get(), "Write-backs refused while the buffers were full") {
  machine_.attach(*this);
}

gem5::Port& NvramGate::getPort(const std::string& name, gem5::PortID index) {
  if (name == "cpu_side") return cpuSide_;
  if (name == "mem_side") return memorySide_;
  return ClockedObject::getPort(name, index);
}

gem5::DrainState NvramGate::drain() {
  return drainWhen(
      *this, [this] { return idle() && cpuSide_.idle(); }, [this] { signalDrainDone(); });
}

bool NvramGate::receive(PacketPtr packet) {
  const bool dirty = packet->cmd == MemCmd::WritebackDirty || packet->cmd == MemCmd::WriteClean;
  if (dirty && writes_.size() > writeBuffers_) {
    ++stalls_;
    owesRetry_ = true;
    return false;
  }
  // The crossbar leaves its own latency for the receiver to pay.
  const gem5::Tick delay =
      std::exchange(packet->headerDelay, 0) + std::exchange(packet->payloadDelay, 0);
  if (packet->isRead() && !packet->isWrite()) {
    ++fills_;
    timeline_.after(delay, [this, packet] { fill(packet); });
    return true;
  }
  if (packet->needsResponse()) {
    failRun("only a core unit may write the heap, but the gate got " + packet->print());
  }
  if (dirty) {
    ++writeBacks_;
    const Line line = machine_.lineAt(packet->getAddr());
    timeline_.after(delay, [this, line] { machine_.wroteBack(line); });
  }
  spent_.reset(packet);
  return true;
}

// The bytes are taken last, so that an abort which undoes the line meanwhile is not lost.
void NvramGate::fill(PacketPtr packet) {
  const Line line = machine_.lineAt(packet->getAddr());
  const bool heap = machine_.inHeap(packet->getAddr());
  const Done serve = [this, packet] {
    --fills_;
    serveAtOnce(packet);
    cpuSide_.send(packet);
  };
  // A streaming store reads nothing on a real machine, though gem5's caches ask for its line.
  if (heap && machine_.streamsTo(packet->getBlockAddr(kLineBytes))) {
    serve();
    return;
  }
  if (!heap) {
    read(NvAddr{raw(line) * kLineBytes}, serve);
    return;
  }
  ++heapFills_;
  const NvAddr source = machine_.lines().source(line);
  if (const Cycle delay = Machine::guarded([&] { return machine_.hardware().chargeFill(line); })) {
    machine_.after(delay, [this, source, serve] { read(source, serve); });
  } else {
    read(source, serve);
  }
}

// A write that takes no time has come from Machine::refreshCopies, and is for the caches only.
void NvramGate::serveAtOnce(PacketPtr packet) {
  if (packet->isRead()) {
    const Line line = machine_.lineAt(packet->getAddr());
    const bool heap = machine_.inHeap(packet->getAddr());
    everFilled_ |= heap;
    const LineData& data = heap ? machine_.lines().newest(line)
                                : machine_.hardware().nvram().read(NvAddr{raw(line) * kLineBytes});
    packet->setDataFromBlock(bytesOf(data), kLineBytes);
  }
  if (packet->needsResponse()) packet->makeResponse();
}

void NvramGate::read(NvAddr address, Done done) {
  reads_.emplace_back(address, std::move(done));
  schedulePump();
}

void NvramGate::write(NvAddr address, Done accepted, Done completed) {
  writes_.push_back({address, std::move(accepted), std::move(completed)});
  schedulePump();
}

void NvramGate::schedulePump() {
  if (!std::exchange(pumpScheduled_, true)) timeline_.after(0, [this] { pump(); });
}

void NvramGate::pump() {
  pumpScheduled_ = false;
  while (!reads_.empty() && !readsRefused_) {
    readsRefused_ = !offer(MemCmd::ReadReq, reads_.front().first, reads_.front().second);
    if (!readsRefused_) reads_.pop_front();
  }
  while (!writes_.empty() && !writesRefused_ && controller_.powered()) {
    Write& write = writes_.front();
    writesRefused_ = !offer(MemCmd::WriteReq, write.address, [this, completed = write.completed] {
      timeline_.after(writeTail_, [this, completed] {
        if (controller_.powered()) completed();
      });
    });
    if (writesRefused_) break;
    const Done accepted = std::move(write.accepted);
    writes_.pop_front();
    try {
      accepted();
    } catch (const PowerLost&) {
      controller_.cutPower();
    }
  }
  if (writes_.size() <= writeBuffers_ && std::exchange(owesRetry_, false)) cpuSide_.sendRetryReq();
}

bool NvramGate::offer(MemCmd command, NvAddr address, Done done) {
  const PacketPtr packet = makePacket(requestor_, command, raw(address), kLineBytes);
  packet->pushSenderState(new Completion(std::move(done)));
  if (memorySide_.sendTimingReq(packet)) return true;
  delete packet->popSenderState();
  delete packet;
  return false;
}

bool NvramGate::MemorySide::recvTimingResp(PacketPtr packet) {
  Completion::run(packet);
  return true;
}

void NvramGate::MemorySide::recvReqRetry() {
  gate_.readsRefused_ = gate_.writesRefused_ = false;
  gate_.schedulePump();
}

}  // namespace sspsim::gem5_host
