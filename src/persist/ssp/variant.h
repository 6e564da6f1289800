#pragma once

#include "persist/ssp/ssp_faults.h"

namespace sspsim::ssp {

// Defined as a constant, it registers a subclass of Ssp with SSP's recovery and planted faults. The
// subclass inherits its constructors, with `using Ssp::Ssp`.
template <typename Derived>
struct SspVariant : DesignWithFaults {
  SspVariant(const std::string& name, std::string meaning, const Geometry& geometry = {})
      : DesignWithFaults(name, std::move(meaning),
                         {designOf<Derived>, recoveryOf<Derived>, Format::geometry()}, geometry,
                         faults::of<Derived>()) {}
};

}  // namespace sspsim::ssp
