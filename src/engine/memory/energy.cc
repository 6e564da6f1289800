// Only sspsim.hosts.energy reads these. The defaults are from Lee, Ipek, Mutlu and Burger,
// "Architecting Phase Change Memory as a Scalable DRAM Alternative" (ISCA 2009).
#include "persist/parameters.h"

namespace sspsim::engine {
namespace {

constexpr Parameter::Range kEnergies{0, 100000 * kPj};

const Parameter kEnergyParameters[] = {
    {"energy.buffer_read", Kind::kEnergy, 930, kEnergies,
     "For each bit read from a row buffer, of either memory."},
    {"energy.buffer_write", Kind::kEnergy, 1020, kEnergies,
     "For each bit written to a row buffer, of either memory."},
    {"energy.dram_array_read", Kind::kEnergy, 1170, kEnergies,
     "For each bit of a row that DRAM opens."},
    {"energy.dram_array_write", Kind::kEnergy, 390, kEnergies,
     "For each bit of such a row, which DRAM must then restore."},
    {"energy.nvram_array_read", Kind::kEnergy, 2470, kEnergies,
     "For each bit of a row, or an Optane media line, that NVRAM reads. The default is PCM's."},
    {"energy.nvram_array_write", Kind::kEnergy, 16820, kEnergies,
     "For each bit of a line, or an Optane media line, that NVRAM writes. The default is PCM's."},
};

}  // namespace
}  // namespace sspsim::engine
