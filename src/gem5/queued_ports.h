// Ports that keep what the peer refuses. Unlike gem5's queued ports they send at once, where those
// add a tick, and so a cycle to every L1 hit.
#pragma once

#include <deque>
#include <functional>
#include <string>

#include "mem/packet.hh"
#include "mem/port.hh"
#include "persist/host.h"

namespace sspsim::gem5_host {

using gem5::Addr;
using gem5::PacketPtr;

// `bytes`, if given, is copied into the packet.
PacketPtr makePacket(gem5::RequestorID requestor, gem5::MemCmd command, Addr address, unsigned size,
                     const void* bytes = nullptr);

// Rides on a packet that the model made for itself.
struct Completion : gem5::Packet::SenderState {
  explicit Completion(Done done) : done(std::move(done)) {}
  static void run(PacketPtr packet);  // Deletes the packet.

  Done done;
};

class Requester : public gem5::RequestPort {
 public:
  // Responses to the packets of `requestor` run their Completion; others go to `forwarded`.
  Requester(const std::string& name, gem5::RequestorID requestor)
      : RequestPort(name), requestor_(requestor) {}

  bool idle() const { return awaited_ == 0 && refused_.empty(); }

  void send(PacketPtr packet);
  void read(Addr address, unsigned size, Done done);
  void write(Addr address, const LineData& data, Done done);
  // Writes the line back to the point of coherency, from whichever cache has it dirty.
  void clean(Addr address, Copies copies, Done done);
  // These take no time. The write reaches every copy of the line.
  LineData readAtOnce(Addr line);
  void writeAtOnce(Addr line, const LineData& data);

 protected:
  virtual void forwarded(PacketPtr packet);

 private:
  void issue(PacketPtr packet, Done done);
  bool recvTimingResp(PacketPtr packet) override;
  void recvReqRetry() override;

  const gem5::RequestorID requestor_;
  std::deque<PacketPtr> refused_;
  unsigned awaited_ = 0;
};

class Responder : public gem5::ResponsePort {
 public:
  struct Handlers {
    std::function<bool(PacketPtr)> timing;
    std::function<gem5::Tick(PacketPtr)> atomic;
    std::function<void(PacketPtr)> functional;
    std::function<gem5::AddrRangeList()> ranges;
  };

  Responder(const std::string& name, Handlers handlers)
      : ResponsePort(name), handlers_(std::move(handlers)) {}
  // One end of a link, which takes every message and has no addresses.
  Responder(const std::string& name, std::function<void(PacketPtr)> receive);

  bool idle() const { return refused_.empty(); }
  void send(PacketPtr response);

  gem5::AddrRangeList getAddrRanges() const override;

 private:
  bool recvTimingReq(PacketPtr packet) override { return handlers_.timing(packet); }
  gem5::Tick recvAtomic(PacketPtr packet) override { return handlers_.atomic(packet); }
  void recvFunctional(PacketPtr packet) override;
  void recvRespRetry() override;

  const Handlers handlers_;
  std::deque<PacketPtr> refused_;
};

}  // namespace sspsim::gem5_host
