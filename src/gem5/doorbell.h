#pragma once

#include <optional>

#include "gem5/queued_ports.h"

namespace sspsim {
struct Gate;
}  // namespace sspsim

namespace sspsim::gem5_host {

class Controller;

// One core's doorbell page. A command blocks because its store is not answered.
class Doorbell {
 public:
  Doorbell(Controller& controller, CoreId core) : controller_(controller), core_(core) {}

  // When the access may be answered. A region's edge gives nothing, and runs `later` instead.
  std::optional<Gate> ring(PacketPtr packet, const Done& later);

 private:
  Controller& controller_;
  const CoreId core_;
};

}  // namespace sspsim::gem5_host
