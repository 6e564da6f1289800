// The one C++ interface that differs between gem5's versions. configs/gem5/sspsim_gem5/versions.py
// has what differs in the SimObjects.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "sim/probe/probe.hh"
#include "sim/sim_object.hh"

namespace sspsim::gem5_host {

// Hears an object's probe point for as long as the result lives.
template <typename Argument>
std::shared_ptr<gem5::ProbeListener> listen(gem5::SimObject& object, const std::string& point,
                                            const std::function<void(const Argument&)>& hear) {
  using Listener = gem5::ProbeListenerArgFunc<Argument>;
  gem5::ProbeManager* const probes = object.getProbeManager();
  if constexpr (std::is_constructible_v<Listener, decltype(probes), decltype(point),
                                        decltype(hear)>) {
    return std::make_shared<Listener>(probes, point, hear);
  } else {
    const auto listener = std::make_shared<Listener>(point, hear);
    probes->addListener(point, *listener);
    return {listener.get(), [listener, probes, point](gem5::ProbeListener* own) {
              probes->removeListener(point, *own);
            }};
  }
}

}  // namespace sspsim::gem5_host
