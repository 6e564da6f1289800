#pragma once

#include <deque>
#include <memory>

#include "base/statistics.hh"
#include "gem5/queued_ports.h"
#include "gem5/timeline.h"
#include "params/SspGate.hh"
#include "sim/clocked_object.hh"

namespace sspsim::gem5_host {

class Controller;
class Machine;

// Sits between the caches and NVRAM. Above it addresses are logical; below it they are where the
// design keeps a line. The bytes stay in Nvram, so the memory below only keeps time: taking a
// write is its acceptance, and answering it is its completion.
class NvramGate : public gem5::ClockedObject {
 public:
  explicit NvramGate(const gem5::SspGateParams& params);

  gem5::Port& getPort(const std::string& name, gem5::PortID index) override;
  void init() override { cpuSide_.sendRangeChange(); }
  gem5::DrainState drain() override;

  void read(NvAddr address, Done done);
  // `accepted` may throw PowerLost.
  void write(NvAddr address, Done accepted, Done completed);
  // Whether the caches may hold a heap line.
  bool everFilled() const { return everFilled_; }

 private:
  class MemorySide : public gem5::RequestPort {
   public:
    explicit MemorySide(NvramGate& gate) : RequestPort(gate.name() + ".mem_side"), gate_(gate) {}

   private:
    bool recvTimingResp(PacketPtr packet) override;
    void recvReqRetry() override;

    NvramGate& gate_;
  };
  struct Write {
    NvAddr address;
    Done accepted, completed;
  };

  bool receive(PacketPtr packet);
  void fill(PacketPtr packet);
  void serveAtOnce(PacketPtr packet);
  void schedulePump();
  void pump();
  bool offer(gem5::MemCmd command, NvAddr address, Done done);
  bool idle() const { return fills_ == 0 && timeline_.empty(); }

  Controller& controller_;
  Machine& machine_;
  const gem5::RequestorID requestor_;
  const unsigned writeBuffers_;
  const gem5::Tick writeTail_;
  Responder cpuSide_;
  MemorySide memorySide_;
  Timeline timeline_;

  // Two queues, so that reads pass the writes that wait for room.
  std::deque<std::pair<NvAddr, Done>> reads_;
  std::deque<Write> writes_;
  bool readsRefused_ = false, writesRefused_ = false, pumpScheduled_ = false;
  bool owesRetry_ = false, everFilled_ = false;
  unsigned fills_ = 0;
  std::unique_ptr<gem5::Packet> spent_;  // Its sender may use it until the call returns.

  gem5::statistics::Scalar heapFills_, writeBacks_, stalls_;
};

}  // namespace sspsim::gem5_host
