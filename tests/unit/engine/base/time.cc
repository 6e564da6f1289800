#include <algorithm>

#include "engine/base/calendar.h"
#include "engine/base/scheduler.h"
#include "harness.h"

namespace sspsim::engine {
namespace {

TEST_CASE("a calendar fills the gaps that are long enough") {
  Calendar calendar;
  CHECK(calendar.reserve(100, 10) == 100);
  CHECK(calendar.reserve(105, 10) == 110);
  CHECK(calendar.reserve(80, 10) == 80);
  CHECK(calendar.reserve(85, 11) == 120);
  CHECK(calendar.reserve(85, 10) == 90);
  CHECK(calendar.firstGap(80, 1) == 131);
}

TEST_CASE("a calendar gives the first free time, as a bitmap of cycles would") {
  Calendar calendar;
  std::vector<bool> busy(100000);
  for (uint64_t i = 0; i < 3000; ++i) {
    const Cycle from = 20 * i + mix(i) % 200, length = 1 + mix(~i) % 20;
    const auto free = std::search_n(busy.begin() + from, busy.end(), length, false);
    REQUIRE(calendar.reserve(from, length) == static_cast<Cycle>(free - busy.begin()));
    std::fill_n(free, length, true);
  }
}

TEST_CASE("a pool gives the entry that is free first, and counts those that are held") {
  Pool pool(5);
  std::vector<Cycle> plain(5);
  for (uint64_t i = 0; i < 500; ++i) {
    Cycle &entry = pool.take(), &least = *std::min_element(plain.begin(), plain.end());
    REQUIRE(entry == least);
    entry = least += mix(i) % 50;
    const Cycle time = least + mix(~i) % 40 - std::min<Cycle>(least, 20);
    const size_t held =
        std::count_if(plain.begin(), plain.end(), [&](Cycle at) { return at > time; });
    REQUIRE(pool.holds(held, time));
    REQUIRE(!pool.holds(held + 1, time));
  }
}

TEST_CASE("thousands of events keep their order") {
  EventQueue events;
  std::vector<std::pair<Cycle, uint64_t>> ran;
  for (uint64_t i = 0; i < 3000; ++i) {
    events.at(events.now() + mix(i) % 40, [&, i] { ran.emplace_back(events.now(), i); });
    if (i % 3 == 0) events.runNext();
  }
  events.runAll();
  CHECK(ran.size() == 3000);
  CHECK(std::is_sorted(ran.begin(), ran.end()));
}

TEST_CASE("events run by time, and ties in the order scheduled") {
  EventQueue events;
  std::string order;
  events.at(5, [&] {
    order += 'b';
    events.at(0, [&] { order += 'd'; });
  });
  events.at(5, [&] { order += 'c'; });
  events.at(2, [&] { order += 'a'; });
  events.runAll();
  CHECK(order == "abcd");
  CHECK(events.now() == 5);
}

TEST_CASE("a task that runs ahead leaves the hardware's clock with the slowest") {
  EventQueue events;
  Scheduler scheduler(Settings({{"sim.quantum", 100}}), events);
  Cycle reached = 0, seen = 0;
  Task ahead([&] {
    while (true) scheduler.poll(++reached);
  });
  Task slow([&] {
    seen = events.now();
    scheduler.pause();
  });
  scheduler.wake(ahead, 0);
  scheduler.wake(slow, 30);
  CHECK(scheduler.resume());
  CHECK(reached == 130);
  CHECK(seen == 30);
}

}  // namespace
}  // namespace sspsim::engine
