#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/statistics.hh"
#include "gem5/doorbell.h"
#include "gem5/dozer.h"
#include "gem5/instruction_watch.h"
#include "gem5/page_walker.h"
#include "gem5/queued_ports.h"
#include "gem5/timeline.h"
#include "params/SspCoreUnit.hh"
#include "persist/tlb.h"
#include "sim/clocked_object.hh"

namespace sspsim::gem5_host {

class Controller;
class Machine;

// Sits between a CPU and its L1D, and holds back each access until the hardware lets it go. An
// access that hits the TLB, and needs no admission, passes within the call that brought it.
//
// Stores, flushes, fences and doorbells keep their order. A load passes them unless it is for the
// same line, because O3 stops forwarding from a store once it has sent it.
class CoreUnit : public gem5::ClockedObject {
 public:
  explicit CoreUnit(const gem5::SspCoreUnitParams& params);

  gem5::Port& getPort(const std::string& name, gem5::PortID index) override;
  void init() override;
  void regProbeListeners() override;
  gem5::DrainState drain() override;

  // For Machine.
  Requester& cache() { return cacheSide_; }
  void wake();
  void resume() { resumeAt(gem5::curTick()); }
  void broadcast(Done arrived);
  void sendToController(Done arrived);
  // Messages to the controller wait for the line, whose bytes they carry.
  void fetch(Line line);
  bool streamsTo(Addr line) const {
    return std::count(streams_.begin(), streams_.end(), line) != 0;
  }

 private:
  class CacheSide : public Requester {
   public:
    CacheSide(CoreUnit& unit, gem5::RequestorID requestor)
        : Requester(unit.name() + ".mem_side", requestor), unit_(unit) {}
    bool isSnooping() const override { return unit_.cpuSide_.isSnooping(); }

   private:
    void forwarded(PacketPtr packet) override { unit_.respond(packet); }
    void recvTimingSnoopReq(PacketPtr packet) override {
      unit_.cpuSide_.sendTimingSnoopReq(packet);
    }
    gem5::Tick recvAtomicSnoop(PacketPtr packet) override {
      return unit_.cpuSide_.sendAtomicSnoop(packet);
    }
    void recvFunctionalSnoop(PacketPtr packet) override {
      unit_.cpuSide_.sendFunctionalSnoop(packet);
    }

    CoreUnit& unit_;
  };
  struct Access {
    PacketPtr packet;  // Null for a fence.
    gem5::Tick arrived;
    gem5::Tick admittedFor = 0;  // When a store that the hardware has admitted may go.
  };

  void receive(PacketPtr packet);
  void stream(Addr line);
  void flushOldestStream();
  void fence();

  void advance();
  void resumeAt(gem5::Tick time);
  bool passes(Gate gate);
  bool attempt(Access& access);
  bool ring(PacketPtr packet);
  bool useDram(PacketPtr packet);
  bool admit(Access& access, TlbEntry& entry, Line line);
  void flush(PacketPtr packet, Line line);
  void flushed();
  bool isOwn(PacketPtr packet) const { return packet->req->requestorId() == forGuest_; }
  void respond(PacketPtr packet);
  void answer(PacketPtr packet, Cycle delay = 0);

  void format(PacketPtr packet);
  gem5::Tick receiveAtomic(PacketPtr packet);
  void receiveFunctional(PacketPtr packet);

  Controller& controller_;
  Machine& machine_;
  const CoreId id_;
  // The second is for what the guest did but the CPU never sent: a system call's stores, and the
  // flushes of streamed lines.
  const gem5::RequestorID requestor_, forGuest_;
  Responder cpuSide_, linkIn_;
  CacheSide cacheSide_;
  Requester walkSide_, linkOut_;
  Timeline timeline_;
  PageWalker walker_;
  Doorbell doorbell_;
  Dozer dozer_;
  std::optional<InstructionWatch> watch_;

  std::vector<Access> waiting_;
  std::vector<Addr> heldLines_;  // Scratch for advance.
  std::vector<Addr> streams_;    // The lines in the write-combining buffers, oldest first.
  bool asleep_ = false;          // The oldest store or doorbell waits to be woken.
  bool locked_ = false;          // Between a locked instruction's read and its write.
  unsigned flushes_ = 0, syscallStores_ = 0, fetches_ = 0;
  std::vector<Done> heldMessages_;

  gem5::statistics::Scalar accesses_, heldAccesses_, heldCycles_, doorbells_, guestFlushes_, flips_;
};

}  // namespace sspsim::gem5_host
