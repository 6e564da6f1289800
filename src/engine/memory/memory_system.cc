#include "engine/memory/memory_system.h"

#include <algorithm>

#include "engine/memory/channels.h"
#include "engine/memory/controller.h"
#include "engine/memory/directory.h"
#include "engine/memory/nvram_devices.h"

namespace sspsim::engine {
namespace {

const Parameter& kNvramDevice = nvramDevices().declareChoice(
    "nvram.device",
    "Banks with row buffers, or Optane DIMMs; configs/optane.toml has the latter's figures.");
const Parameter kDramChannels{"dram.channels",
                              Kind::kCount,
                              1,
                              {1, 16},
                              "Channels, each with the banks and queues that the other keys give, "
                              "and a bus. Only the first shares its bus with NVRAM."};
const Parameter kCxlMemory{
    "cxl.memory", {"none", "dram", "nvram", "both"}, "What lies behind the CXL link."};
const Parameter kCxlLatency{"cxl.latency",
                            Kind::kTime,
                            75 * kNs,
                            {0, 1000 * kUs},
                            "The link's round trip, added to every read and to every write's "
                            "acknowledgement."};
const Parameter kCxlLineTime{"cxl.line_time",
                             Kind::kTime,
                             2500,
                             {100, 1 * kUs},
                             "The link's bandwidth: how long one line occupies its direction; "
                             "2.5 ns is 25.6 GB/s each way."};
const Parameter kCxlDram{"cxl.dram_size",
                         Kind::kBytes,
                         0,
                         {0, 256 * kGiB},
                         "How much of dram.size lies on the CXL device, for lpmo's shadow pages "
                         "alone."};
const Parameter kCxlEncryption{"cxl.encryption",
                               Kind::kFlag,
                               0,
                               {0, 1},
                               "NVRAM behind the link encrypts objects by address range, in place "
                               "of the kernel."};
const Parameter kCxlCipherLatency{
    "cxl.cipher_latency",
    Kind::kTime,
    14 * kNs,
    {0, 1000 * kUs},
    "What cxl.encryption adds to each access of an object. An assumption: "
    "AES-256's 14 rounds, pipelined at 1 GHz."};
const Parameter kCxlDirectory{"cxl.directory",
                              Kind::kFlag,
                              0,
                              {0, 1},
                              "What lies behind the link is another socket's memory, which writes "
                              "a line to mark it when it is first read from afar."};
const Stat kDirectoryWrites{"cxl.directory_writes", "lines",
                            "Writes that cxl.directory added. They are not in nvram_writes."};
const Stat kCxlWaits{"cxl.wait_cycles", "cycles", "Time that lines waited for the link, summed."};

bool behindCxl(const MemoryKind& kind, const Settings& settings) {
  return (settings[kCxlMemory] & (&kind == &kDram ? 1 : 2)) != 0;
}

}  // namespace

bool cxlEncrypts(const Settings& settings) {
  return behindCxl(kNvram, settings) && settings[kCxlEncryption] != 0;
}

bool hasDirectory(const Settings& settings) { return settings[kCxlMemory] != 0 && settings[kCxlDirectory] != 0; }

uint64_t cxlDramBytes(const Settings& settings) {
  return settings[kCxlMemory] != 0 ? settings[kCxlDram] / kPageBytes * kPageBytes : 0;
}

MemorySystem::MemorySystem(const Settings& settings, EventQueue& events, Stats& stats)
    : events_(events), stats_(stats) {
  if (settings[kCxlMemory] == 0) return;
  cxl_ =
      std::make_shared<Link>(settings.cycles(kCxlLatency),
                             std::max<Cycle>(1, settings.cycles(kCxlLineTime)), &stats[kCxlWaits]);
}

std::unique_ptr<Memory> MemorySystem::build(const MemoryKind& kind, const Settings& settings,
                                            WriteListener* listener) {
  const auto make = [&](WriteListener* told) { return beyondChip(kind, settings, told); };
  const Cycle distance = settings.cycles(kind.controllerLatency);
  if (distance == 0) return make(listener);
  return std::make_unique<Remote>(std::make_shared<Link>(distance, 0, nullptr), events_, listener,
                                  make);
}

template <typename Make>
std::unique_ptr<Memory> MemorySystem::behindLink(const Settings& settings, WriteListener* listener,
                                                 Make make) {
  if (!hasDirectory(settings)) return std::make_unique<Remote>(cxl_, events_, listener, make);
  return std::make_unique<Remote>(cxl_, events_, listener, [&](WriteListener* told) {
    return std::make_unique<Directory>(events_, stats_[kDirectoryWrites], told, make);
  });
}

std::unique_ptr<Memory> MemorySystem::dram(const Settings& settings, Bus& first,
                                           WriteListener* listener) {
  std::vector<std::unique_ptr<Memory>> channels;
  while (channels.size() < settings[kDramChannels]) {
    Bus& bus = channels.empty() ? first : furtherChannels_.emplace_back();
    channels.push_back(
        std::make_unique<Controller>(kDram, settings, events_, bus, stats_, listener));
  }
  if (channels.size() == 1) return std::move(channels.front());
  return std::make_unique<Channels>(std::move(channels));
}

std::unique_ptr<Memory> MemorySystem::buildCxlDram(const Settings& settings) {
  if (cxlDramBytes(settings) == 0) return nullptr;
  if (cxlDramBytes(settings) > settings[kDramSize] / 2) {
    throw BadInput("cxl.dram_size is over half of dram.size, which includes it: raise dram.size");
  }
  const auto far = [&](WriteListener* told) { return dram(settings, buses_[2], told); };
  const auto link = [&](WriteListener* told) { return behindLink(settings, told, far); };
  const auto chip = std::make_shared<Link>(settings.cycles(kDram.controllerLatency), 0, nullptr);
  return std::make_unique<Remote>(chip, events_, nullptr, link);
}

std::unique_ptr<Memory> MemorySystem::beyondChip(const MemoryKind& kind, const Settings& settings,
                                                 WriteListener* listener) {
  const auto make = [&](WriteListener* told) -> std::unique_ptr<Memory> {
    std::unique_ptr<Memory> memory = controller(kind, settings, told);
    if (&kind != &kNvram || !cxlEncrypts(settings)) return memory;
    return std::make_unique<RangeCipher>(keyed, settings.cycles(kCxlCipherLatency), events_,
                                         std::move(memory));
  };
  if (!behindCxl(kind, settings)) return make(listener);
  return behindLink(settings, listener, make);
}

std::unique_ptr<Memory> MemorySystem::controller(const MemoryKind& kind, const Settings& settings,
                                                 WriteListener* listener) {
  // Memories on different sides of the link cannot share a bus.
  const bool shared =
      settings[kSharedBus] != 0 && behindCxl(kDram, settings) == behindCxl(kNvram, settings);
  Bus& bus = buses_[&kind == &kDram || shared ? 0 : 1];
  if (&kind == &kNvram) {
    return nvramDevices().chosen(kNvramDevice, settings)(settings, events_, bus, stats_, listener);
  }
  return dram(settings, bus, listener);
}

}  // namespace sspsim::engine
