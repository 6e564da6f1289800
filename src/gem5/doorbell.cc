#include "gem5/doorbell.h"

#include "gem5/formatter.h"
#include "gem5/machine.h"
#include "gem5/persistence_controller.h"
#include "mem/packet_access.hh"

namespace sspsim::gem5_host {
namespace {

ssp_doorbell registerOf(PacketPtr packet) {
  const uint64_t offset = packet->getOffset(kPageBytes);
  if (packet->getSize() != kWordBytes || offset % kWordBytes != 0 || packet->isLockedRMW() ||
      offset / kWordBytes >= SSP_BELL_COUNT) {
    throw GuestError("an access to the doorbell page that is not to one whole register");
  }
  const auto bell = static_cast<ssp_doorbell>(offset / kWordBytes);
  if (packet->isRead() && bell != SSP_BELL_STATUS)
    throw GuestError("a load from a doorbell command");
  return bell;
}

}  // namespace

std::optional<Gate> Doorbell::ring(PacketPtr packet, const Done& later) {
  if (packet->isClean()) return Gate::pass();
  Hardware& hardware = controller_.machine().hardware();
  switch (const ssp_doorbell bell = registerOf(packet)) {
    case SSP_BELL_ROI_BEGIN:
      controller_.openRegion(later);
      return std::nullopt;
    case SSP_BELL_ROI_END:
      controller_.closeRegion(later);
      return std::nullopt;
    case SSP_BELL_SETUP_BEGIN:
      controller_.beginSetup(core_);
      break;
    case SSP_BELL_SETUP_END:
      controller_.endSetup();
      break;
    default:
      if (packet->isRead()) {
        packet->setLE<uint64_t>(controller_.formatting() ? SSP_STATUS_COMMITTED
                                                         : hardware.status(core_));
      } else if (controller_.formatting()) {
        controller_.formatter()->ring(bell);
      } else {
        return hardware.ring(core_, bell, packet->getLE<uint64_t>());
      }
  }
  return Gate::pass();
}

}  // namespace sspsim::gem5_host
