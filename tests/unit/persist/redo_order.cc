// The order in which each redo log answers a core, against its writes, whatever the host does.
#include "harness.h"
#include "mock_host.h"

namespace sspsim::test {
namespace {

using Events = std::vector<std::string>;
constexpr unsigned kSeeds = 20;

// One core commits two lines, begins again as soon as END is answered, and stores to a third.
class TwoSections : NvramObserver {
 public:
  TwoSections(const std::string& design, const std::string& overlap, unsigned seed)
      : host_(design, settingsWith(overlap), seed) {
    host_.hardware.nvram().observe(this);
    attempt("BEGIN", [this] { return ring(SSP_BELL_BEGIN); });
    for (const unsigned index : {0, 1}) attempt("store", [&] { return store(index); });
    attempt("END", [this] { return ring(SSP_BELL_END); });
    attempt("BEGIN", [this] { return ring(SSP_BELL_BEGIN); });
    attempt("store", [this] { return store(2); });
    host_.finish();
  }

  Events events;

 private:
  static Settings settingsWith(const std::string& overlap) {
    const std::vector<std::string>& choices = Parameter::all().at("redo.overlap")->choices;
    const auto choice = std::find(choices.begin(), choices.end(), overlap) - choices.begin();
    return Settings({{"redo.overlap", choice}, {"nvram.size", 256 * kMiB}});
  }

  bool ring(ssp_doorbell bell) { return host_.hardware.ring(0, bell, 0).open; }
  bool store(unsigned index) { return host_.store(0, lineOf(Page{1}, index), {1}); }

  // The core asks again only when it is woken.
  template <typename Request>
  void attempt(const std::string& name, Request request) {
    while (host_.asleep[0] = true, !request()) {
      events.push_back(name + " waits");
      while (host_.asleep[0]) REQUIRE(host_.step());
    }
    events.push_back(name);
  }

  void issued(WriteId /*id*/, NvAddr /*address*/, const LineData& /*data*/, Cause cause) override {
    causes_.push_back(cause);
  }
  void durable(WriteId id) override { events.push_back(nameOf(causes_[id]) + " is durable"); }
  void accepted(WriteId /*id*/) override {}

  MockHost host_;
  std::vector<Cause> causes_;
};

// Two entries, their addresses and the commit record, and then `rest`.
void expect(const std::string& design, const std::string& overlap, const Events& rest) {
  Events wanted{"BEGIN", "store", "store", "END waits"};
  wanted.insert(wanted.end(), 4, "log is durable");
  wanted.emplace_back("END");
  wanted.insert(wanted.end(), rest.begin(), rest.end());
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    CHECK(TwoSections(design, overlap, seed).events == wanted);
  }
}

TEST_CASE("redo answers END at the commit record, and the next BEGIN once the lines are home") {
  expect("redo", "outside",
         {"BEGIN waits", "data is durable", "data is durable", "BEGIN", "store"});
}

TEST_CASE("redo.overlap=gaps holds the next store instead of BEGIN") {
  expect("redo", "gaps", {"BEGIN", "store waits", "data is durable", "data is durable", "store"});
}

TEST_CASE("redo-async holds nothing back, whatever redo.overlap says") {
  const Events overlapped{"BEGIN", "store", "data is durable", "data is durable"};
  expect("redo", "sections", overlapped);
  for (const char* overlap : {"outside", "sections", "gaps"}) {
    expect("redo-async", overlap, overlapped);
  }
}

}  // namespace
}  // namespace sspsim::test
