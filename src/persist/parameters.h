// A parameter is declared once, as a constant beside the code that reads it. Validation, the
// listings, the manual and both hosts all walk the one registry.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

namespace sspsim {

constexpr uint64_t kKiB = 1024, kMiB = 1024 * kKiB, kGiB = 1024 * kMiB;
constexpr uint64_t kNs = 1000, kUs = 1000 * kNs;  // Times are in picoseconds.
constexpr uint64_t kPj = 1000;                    // Energies are in femtojoules.
constexpr uint64_t kMHz = 1000000;

enum class Kind : uint8_t { kCount, kBytes, kCycles, kTime, kFrequency, kChoice, kFlag, kEnergy };

struct Parameter {
  struct Range {
    uint64_t minimum, maximum;
  };

  Parameter(std::string name, Kind kind, uint64_t initial, Range range, std::string meaning);
  // The first choice is the default.
  Parameter(std::string name, std::vector<std::string> choices, std::string meaning);
  Parameter(const Parameter&) = delete;
  Parameter& operator=(const Parameter&) = delete;

  static const std::map<std::string, const Parameter*>& all();

  std::string name;
  Kind kind;
  uint64_t initial;
  Range range;
  std::vector<std::string> choices;
  std::string meaning;
};

// Copies share the record of what has been read.
class Settings {
 public:
  Settings() = default;
  // Throws BadInput for an unknown name or a value out of range.
  explicit Settings(std::map<std::string, uint64_t> values);

  uint64_t operator[](const Parameter& parameter) const;
  // A time, to the nearest cycle of the cores' clock.
  uint64_t cycles(const Parameter& time) const;

  // The same values, of which none has been asked for.
  Settings unread() const { return Settings(values_); }
  // The names of the parameters that something has asked for.
  const std::set<std::string>& read() const { return use_->read; }
  // Where the design's part of NVRAM ends, as it told Layout::requireRoom.
  uint64_t nvramTaken() const { return use_->nvramTaken; }

 private:
  friend struct Layout;
  struct Use {
    std::set<std::string> read;
    uint64_t nvramTaken = 0;
  };

  std::map<std::string, uint64_t> values_;
  std::shared_ptr<Use> use_ = std::make_shared<Use>();
};

// Those that both hosts and every design depend on.
extern const Parameter kCores, kFrequency, kTlbEntries, kTlbL2Entries, kSuperpageEntries,
    kNvramSize, kDomain, kCheck, kSeed;

// The pages that one core's TLBs hold between them.
uint64_t tlbReach(const Settings& settings);

}  // namespace sspsim
