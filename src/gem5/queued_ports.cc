#include "gem5/queued_ports.h"

#include <memory>

#include "base/logging.hh"

namespace sspsim::gem5_host {

using gem5::MemCmd;
using gem5::Request;

PacketPtr makePacket(gem5::RequestorID requestor, MemCmd command, Addr address, unsigned size,
                     const void* bytes) {
  Request::Flags flags;
  if (command.isClean()) flags.set(Request::CLEAN | Request::DST_POC);
  if (command == MemCmd::CleanInvalidReq) flags.set(Request::INVALIDATE);
  auto* packet =
      new gem5::Packet(std::make_shared<Request>(address, size, flags, requestor), command);
  packet->allocate();
  if (bytes != nullptr) packet->setData(static_cast<const uint8_t*>(bytes));
  return packet;
}

void Completion::run(PacketPtr packet) {
  const std::unique_ptr<Completion> completion(static_cast<Completion*>(packet->popSenderState()));
  delete packet;
  completion->done();
}

void Requester::send(PacketPtr packet) {
  if (!refused_.empty() || !sendTimingReq(packet)) refused_.push_back(packet);
}

void Requester::read(Addr address, unsigned size, Done done) {
  issue(makePacket(requestor_, MemCmd::ReadReq, address, size), std::move(done));
}

void Requester::write(Addr address, const LineData& data, Done done) {
  issue(makePacket(requestor_, MemCmd::WriteReq, address, kLineBytes, &data), std::move(done));
}

void Requester::clean(Addr address, Copies copies, Done done) {
  const MemCmd command = copies == Copies::kKeep ? MemCmd::CleanSharedReq : MemCmd::CleanInvalidReq;
  issue(makePacket(requestor_, command, address, kLineBytes), std::move(done));
}

LineData Requester::readAtOnce(Addr line) {
  const std::unique_ptr<gem5::Packet> packet(
      makePacket(Request::funcRequestorId, MemCmd::ReadReq, line, kLineBytes));
  sendFunctional(packet.get());
  LineData data;
  packet->writeData(bytesOf(data));
  return data;
}

void Requester::writeAtOnce(Addr line, const LineData& data) {
  const std::unique_ptr<gem5::Packet> packet(
      makePacket(Request::funcRequestorId, MemCmd::WriteReq, line, kLineBytes, &data));
  sendFunctional(packet.get());
}

void Requester::issue(PacketPtr packet, Done done) {
  packet->pushSenderState(new Completion(std::move(done)));
  ++awaited_;
  send(packet);
}

void Requester::forwarded(PacketPtr packet) {
  panic("%s: a response to a request that it never made: %s", name(), packet->print());
}

bool Requester::recvTimingResp(PacketPtr packet) {
  if (packet->req->requestorId() == requestor_) {
    --awaited_;
    Completion::run(packet);
  } else {
    forwarded(packet);
  }
  return true;
}

void Requester::recvReqRetry() {
  while (!refused_.empty() && sendTimingReq(refused_.front())) refused_.pop_front();
}

Responder::Responder(const std::string& name, std::function<void(PacketPtr)> receive)
    : Responder(name, Handlers{[receive = std::move(receive)](PacketPtr packet) {
                                 receive(packet);
                                 return true;
                               },
                               nullptr, nullptr, nullptr}) {}

void Responder::send(PacketPtr response) {
  if (!refused_.empty() || !sendTimingResp(response)) refused_.push_back(response);
}

gem5::AddrRangeList Responder::getAddrRanges() const {
  return handlers_.ranges ? handlers_.ranges() : gem5::AddrRangeList{};
}

void Responder::recvFunctional(PacketPtr packet) {
  // A fill that waits here is a copy of the line, which the write must reach too.
  if (packet->isWrite()) {
    for (const PacketPtr response : refused_) packet->trySatisfyFunctional(response);
  }
  handlers_.functional(packet);
}

void Responder::recvRespRetry() {
  while (!refused_.empty() && sendTimingResp(refused_.front())) refused_.pop_front();
}

}  // namespace sspsim::gem5_host
