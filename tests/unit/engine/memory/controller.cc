#include <algorithm>

#include "engine/memory/controller.h"
#include "harness.h"

namespace sspsim::engine {
namespace {

// At 1 GHz a cycle is a nanosecond.
constexpr Cycle kRead = 50, kRowHit = 20, kWrite = 200, kBurst = 5;
constexpr uint64_t kNextBank = 2 * kKiB, kNextRow = 32 * kNextBank;

struct Channel : WriteListener {
  explicit Channel(uint64_t writeQueue = 64, uint64_t refreshTime = 0, bool byLine = false)
      : controller(kNvram,
                   Settings({{"cpu.frequency", 1000 * kMHz},
                             {"nvram.mapping", byLine},
                             {"nvram.row_hit_latency", kRowHit * kNs},
                             {"nvram.refresh_time", refreshTime * kNs},
                             {"nvram.write_queue", writeQueue}}),
                   events, bus, stats, this) {}
  void accepted(WriteId id) override { acceptedAt[id] = events.now(); }
  void completed(WriteId id) override {
    completedAt[id] = events.now();
    order.push_back(id);
  }
  std::vector<Cycle> write(const std::vector<uint64_t>& addresses) {
    acceptedAt = completedAt = std::vector<Cycle>(addresses.size());
    for (WriteId id = 0; id < addresses.size(); ++id) controller.write(addresses[id], id);
    events.runAll();
    return completedAt;
  }

  EventQueue events;
  Bus bus;
  Stats stats;
  Controller controller;
  std::vector<Cycle> acceptedAt, completedAt;
  std::vector<WriteId> order;
};
using Times = std::vector<Cycle>;

TEST_CASE("reads share the bus, queue for a bank, and hit an open row") {
  Channel channel;
  CHECK(channel.controller.read(0, 0) == kRead);
  CHECK(channel.controller.read(kNextBank, 0) == kRead + kBurst);
  CHECK(channel.controller.read(kNextRow, 0) == 2 * kRead);
  CHECK(channel.controller.read(kNextRow + kLineBytes, 1000) == 1000 + kRowHit);
  CHECK(channel.controller.read(0, 2000) == 2000 + kRead);
}

TEST_CASE("writes overlap across banks and within a row, but not across a bank's rows") {
  CHECK(Channel().write({0, kNextBank}) == Times{kWrite, kWrite + kBurst});
  CHECK(Channel().write({0, kLineBytes}) == Times{kWrite, kWrite + kBurst});
  CHECK(Channel().write({0, kNextRow}) == Times{kWrite, 2 * kWrite});
}

TEST_CASE("under the line mapping, a row holds every 32nd line of 64 KiB") {
  const auto second = [](uint64_t address) {
    Channel channel(64, 0, true);
    channel.controller.read(0, 0);
    const Cycle together = channel.controller.read(address, 0);
    return std::pair{together, channel.stats[kNvram.rowHits]};
  };
  using Outcome = std::pair<Cycle, uint64_t>;
  CHECK(second(kLineBytes) == Outcome{kRead + kBurst, 0});
  CHECK(second(kNextBank) == Outcome{kRead + kBurst, 1});
  CHECK(second(kNextRow - kNextBank) == Outcome{kRead + kBurst, 1});
  CHECK(second(kNextRow) == Outcome{2 * kRead, 0});
  CHECK(second(kNextRow + kLineBytes) == Outcome{kRead + kBurst, 0});
}

TEST_CASE("queued writes to one line merge") {
  Channel channel;
  CHECK(channel.write({0, kNextRow, kNextRow}) == Times{kWrite, 2 * kWrite, 2 * kWrite});
  CHECK(channel.stats[kNvram.arrayWrites] == 2);
}

TEST_CASE("a full write queue delays acceptance") {
  Channel channel(2);
  channel.write({0, kNextBank, 2 * kNextBank});
  CHECK(channel.acceptedAt == Times{0, 0, kWrite});
  CHECK(channel.stats[kNvram.queueFull] == 1);
}

TEST_CASE("a read waits for the write in its bank, and passes the queued one") {
  Channel channel;
  channel.acceptedAt = channel.completedAt = Times(2);
  channel.controller.write(0, 0);
  channel.controller.write(kNextRow, 1);
  channel.events.runNext();
  CHECK(channel.controller.read(2 * kNextRow, 10) == kWrite + kRead);
  channel.events.runAll();
  CHECK(channel.completedAt == Times{kWrite, kWrite + kRead + kWrite});
}

TEST_CASE("a read of the open row passes an older read of another") {
  Channel channel;
  CHECK(channel.controller.read(0, 0) == kRead);
  CHECK(channel.controller.read(kNextRow, 1) == 2 * kRead);
  CHECK(channel.controller.read(kLineBytes, 2) == kRead + kBurst);
}

TEST_CASE("a refresh closes the rows and holds the banks") {
  constexpr Cycle kInterval = 7800, kRefresh = 300, kPrecharge = (kRead - kRowHit) / 2, kClock = 1;
  Channel channel(64, kRefresh);
  channel.controller.read(0, 0);
  CHECK(channel.controller.read(0, kInterval - 100) == kInterval - 100 + kRowHit);
  CHECK(channel.controller.read(0, kInterval + 10) == kInterval + kClock + kRefresh + kRead);
  CHECK(channel.controller.read(0, 5 * kInterval + 1000) ==
        5 * kInterval + 1000 + kRead - kPrecharge);
}

TEST_CASE("the bus turns round after a write, and a queued write serves its own line") {
  Channel channel;
  channel.acceptedAt = channel.completedAt = Times(2);
  channel.controller.write(0, 0);
  channel.controller.write(kNextRow, 1);
  channel.events.runNext();
  // The write's bytes have crossed by kRead. A clock and the column's latency follow.
  CHECK(channel.controller.read(kNextBank, 0) == kRead + 1 + kRowHit);
  CHECK(channel.controller.read(kNextRow, 0) == kBurst);
}

TEST_CASE("a write is not starved by reads that fill the bus") {
  Channel channel;
  constexpr Cycle kEnd = 20000;
  for (Cycle time = 0; time < kEnd; time += kBurst) {
    channel.events.at(time, [&, time] { channel.controller.read(kNextBank, time); });
  }
  channel.acceptedAt = channel.completedAt = Times(1);
  channel.events.at(1000, [&] { channel.controller.write(0, 0); });
  channel.events.runAll();
  CHECK(channel.completedAt[0] < kEnd / 4);
}

TEST_CASE("among random reads, every write completes, and in order for its address") {
  Channel channel(8);
  std::vector<uint64_t> addresses(2000);
  channel.acceptedAt = channel.completedAt = Times(addresses.size());
  for (WriteId id = 0; id < addresses.size(); ++id) {
    const uint64_t bits = mix(id);
    addresses[id] = bits % 3 * kNextRow + (bits >> 8) % 2 * kNextBank + (bits >> 16) % 2 * 64;
    channel.events.at(id * 90 + (bits >> 24) % 90, [&, id, bits] {
      channel.controller.write(addresses[id], id);
      if (id % 3 == 0) channel.controller.read(addresses[id / 2], id * 90 + (bits >> 32) % 500);
    });
  }
  channel.events.runAll();
  CHECK(channel.order.size() == addresses.size());
  std::map<uint64_t, WriteId> last;
  for (const WriteId id : channel.order) {
    REQUIRE(std::exchange(last[addresses[id]], id) <= id);
    REQUIRE(channel.completedAt[id] >= channel.acceptedAt[id] + kWrite);
  }
}

}  // namespace
}  // namespace sspsim::engine
