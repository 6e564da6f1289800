// The sspsim._engine module. _engine.pyi describes it.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "engine/crash/search.h"
#include "engine/modules/pmo/keys.h"
#include "engine/modules/runtime/declarations.h"
#include "engine/sim/run.h"
#include "persist/image_draft.h"
#include "persist/registry.h"

namespace py = pybind11;
using py::literals::operator""_a;

namespace sspsim::engine {
namespace {

using Values = std::map<std::string, uint64_t>;

// Only sspsim.hosts.gem5 reads these. They are declared here because this module holds the
// registry.
const Parameter kGem5Cpu{"gem5.cpu", {"o3", "timing"}, "The CPU model, under --host gem5."};
const Parameter kGem5Memory{"gem5.memory",
                            {"dramsim3", "builtin"},
                            "The memory model, under --host gem5. A gem5 without DRAMsim3 uses its "
                            "own DRAM and NVM models (builtin), and the result says so."};

constexpr std::array kKinds{"count",     "bytes",  "cycles", "time",
                            "frequency", "choice", "flag",   "energy"};
constexpr std::array kAggregations{"sum", "peak", "last"};

// sspsim.cipher, which is imported when an object is first used.
class PythonCipher : public Cipher {
 public:
  std::string derive(std::string_view secret, std::string_view salt, size_t length) override {
    const py::gil_scoped_acquire lock;
    return call("derive", py::bytes(secret), py::bytes(salt), length);
  }
  std::string xts(std::string_view key, uint64_t page, std::string_view data,
                  bool encrypt) override {
    const py::gil_scoped_acquire lock;
    return call("xts", py::bytes(key), page, py::bytes(data), encrypt);
  }
  std::string mac(std::string_view key, std::string_view data) override {
    const py::gil_scoped_acquire lock;
    return call("mac", py::bytes(key), py::bytes(data));
  }

 private:
  template <typename... Arguments>
  std::string call(const char* function, const Arguments&... arguments) {
    if (!module_) module_ = py::module_::import("sspsim.cipher").release();
    return py::bytes(module_.attr(function)(arguments...));
  }

  py::handle module_;  // Never released, since this outlives the interpreter.
};

// A sspsim.hosts.setups.Setups.
class PythonSetups : public SetupStore {
 public:
  explicit PythonSetups(const py::object& setups) : setups_(setups) {}

  int find(uint64_t start) override { return call("find", start); }
  void discard() override { call("discard"); }
  int reserve(uint64_t bytes) override { return call("reserve", bytes); }
  void finish(Ending ending) override {
    call("finish", ending == Ending::kSaved, ending == Ending::kUnshareable);
  }

 private:
  template <typename... Arguments>
  int call(const char* method, Arguments... arguments) {
    const py::gil_scoped_acquire lock;
    const py::object answer = setups_.attr(method)(arguments...);
    return answer.is_none() ? kNone : answer.cast<int>();
  }

  const py::object& setups_;
};

template <typename Enum, size_t Count>
Enum named(const std::array<const char*, Count>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) throw BadInput("unknown kind " + name);
  return static_cast<Enum>(found - names.begin());
}

py::list listParameters() {
  py::list list;
  for (const auto& [name, parameter] : Parameter::all()) {
    list.append(py::dict("name"_a = name, "kind"_a = kKinds.at(raw(parameter->kind)),
                         "default"_a = parameter->initial, "minimum"_a = parameter->range.minimum,
                         "maximum"_a = parameter->range.maximum, "choices"_a = parameter->choices,
                         "meaning"_a = parameter->meaning));
  }
  return list;
}

py::list listStats() {
  py::list list;
  for (const auto& [name, stat] : Stat::all()) {
    list.append(py::dict("name"_a = name, "unit"_a = stat->unit, "meaning"_a = stat->meaning));
  }
  return list;
}

py::list listDesigns() {
  py::list list;
  for (const auto& [name, design] : DesignInfo::all()) {
    list.append(py::dict("name"_a = name, "meaning"_a = design->meaning));
  }
  return list;
}

py::list listFaults() {
  py::list list;
  for (const auto& [key, fault] : Fault::all()) {
    list.append(
        py::dict("name"_a = fault->name, "design"_a = fault->design, "meaning"_a = fault->meaning));
  }
  return list;
}

// The engine runs without the interpreter's lock, and takes it only here.
auto reportTo(const py::object& progress) {
  return [&progress](auto phase, uint64_t first, uint64_t second) {
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    if (!progress.is_none()) progress(raw(phase), first, second);
  };
}

std::vector<std::string> keysRead(const Settings& settings) {
  return {settings.read().begin(), settings.read().end()};
}

// Names and guests' own words need not be UTF-8.
py::str textOf(const std::string& bytes) {
  return py::reinterpret_steal<py::str>(
      PyUnicode_DecodeFSDefaultAndSize(bytes.data(), static_cast<Py_ssize_t>(bytes.size())));
}

py::list textOf(const std::vector<std::string>& lines) {
  py::list list;
  for (const std::string& line : lines) list.append(textOf(line));
  return list;
}

template <typename Error>
void declareError(py::module_& module, const char* name) {
  static const py::handle kType = py::exception<Error>(module, name).release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const Error& error) {
      py::set_error(kType, textOf(error.what()));
    }
  });
}

Streams streamsOf(int in, int out, int error, const py::object& locate) {
  Streams streams{in, out, error};
  if (locate.is_none()) return streams;
  streams.locate = [&locate](const std::string& path) -> std::string {
    const py::gil_scoped_acquire lock;
    return py::bytes(locate(py::bytes(path)));
  };
  return streams;
}

// Whether it means something of its own in Python.
bool isExpected(const std::exception& error) {
  return dynamic_cast<const BadInput*>(&error) != nullptr ||
         dynamic_cast<const SetupDiffers*>(&error) != nullptr ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr ||
         dynamic_cast<const py::error_already_set*>(&error) != nullptr;
}

// Without the interpreter's lock. A failure's message ends with the remarks, which may explain it.
template <typename Work>
auto simulate(const Remarks& remarks, Work work) {
  try {
    const py::gil_scoped_release unlocked;
    return work();
  } catch (const RunFailed& error) {
    if (remarks.all().empty() || dynamic_cast<const GuestExited*>(&error) != nullptr) throw;
    std::string message = error.what();
    for (const std::string& remark : remarks.all()) message += "; before that, " + remark;
    throw RunFailed(message);
  } catch (const std::exception& error) {
    if (isExpected(error)) throw;
    throw RunFailed(std::string("the simulation threw an exception: ") + error.what() +
                    "; if a plug-in threw it, `run --debug` and gdb's `catch throw` show where");
  }
}

py::list listOf(const Backtrace& places) {
  py::list list;
  for (const CodePlace& place : places)
    list.append(py::make_tuple(textOf(place.file), place.address));
  return list;
}

py::dict describe(const Breakdown& breakdown) {
  py::list blocks;
  for (const auto& [pc, counts] : breakdown.shares.blocks) {
    blocks.append(py::make_tuple(pc, listOf(breakdown.code.resolve({pc})), counts));
  }
  return py::dict("cores"_a = breakdown.shares.cores, "blocks"_a = blocks,
                  "intervals"_a = breakdown.shares.intervals,
                  "interval"_a = breakdown.shares.interval);
}

py::dict run(const Command& command, const std::string& design, const Values& values, int in,
             int out, int error, const py::object& locate, const py::object& progress,
             const std::string& image, const std::string& saveAs, uint64_t crashAt, bool trace,
             bool memoryTrace, const std::vector<std::string>& folders, const py::object& setups,
             EventTrace* events, std::optional<Cycle> interval) {
  const Settings settings(values);
  Breakdown breakdown{interval.value_or(0), {}, {}};
  Remarks remarks;
  PythonSetups store(setups);
  Guest guest{command, streamsOf(in, out, error, locate), &remarks,
              setups.is_none() ? nullptr : &store};
  guest.streams.folders = folders;
  Timeline timeline{trace ? settings : Settings()};
  RequestTrace requests{Settings(values)};
  const Outcome outcome = simulate(remarks, [&] {
    return runGuest(guest, DesignInfo::named(design), settings,
                    {image, saveAs, crashAt, trace ? &timeline : nullptr,
                     memoryTrace ? &requests : nullptr, events, interval ? &breakdown : nullptr},
                    reportTo(progress));
  });
  py::list spans;
  for (const Timeline::Span& span : timeline.take()) {
    py::dict about;
    if (span.line != kNoLine) about["address"] = guestAddress(span.line);
    if (span.written) about["nvram_address"] = hex(raw(*span.written));
    spans.append(py::make_tuple(span.track, span.name, span.start, span.end, about));
  }
  py::list found;
  for (const std::string& name : outcome.found) found.append(py::bytes(name));
  return py::dict(
      "spans"_a = spans, "breakdown"_a = describe(breakdown), "found"_a = found,
      "read"_a = keysRead(settings),
      "requests"_a = py::dict("dram"_a = requests.text(kDram), "nvram"_a = requests.text(kNvram)),
      "exit_status"_a = outcome.exitStatus, "stats"_a = outcome.stats.byName(),
      "host_seconds"_a = outcome.hostSeconds, "power_cut"_a = outcome.powerWasCut,
      "refused_write"_a = py::bytes(outcome.refusedWrite), "remarks"_a = textOf(remarks.all()),
      "stopped_early"_a = outcome.stoppedEarly,
      "provenance"_a =
          py::dict("isa"_a = outcome.level == IsaLevel::kV3 ? "x86-64-v3" : "x86-64-v2",
                   "warmup"_a = outcome.warmUp),
      "setup"_a =
          py::dict("seconds"_a = outcome.setupSeconds, "shared"_a = outcome.setupWasShared));
}

py::dict replayRequests(const std::string& memory, const Values& settings,
                        const std::vector<std::tuple<uint64_t, bool, uint64_t>>& trace) {
  std::vector<Request> requests;
  requests.reserve(trace.size());
  for (const auto& [address, write, clock] : trace) requests.push_back({address, write, clock});
  Replay result = replay(memory == "dram" ? kDram : kNvram, Settings(settings), requests);
  result.stats[kCycles] = result.end;
  return py::cast(result.stats.byName());
}

py::list listOf(const std::vector<Violation>& violations) {
  py::list list;
  for (const Violation& violation : violations) {
    py::list cuts;
    for (const Cut& cut : violation.cuts) cuts.append(py::make_tuple(cut.point, cut.subset));
    const Blame& blame = violation.blame;
    list.append(py::dict("cuts"_a = cuts, "where"_a = textOf(violation.where),
                         "what"_a = textOf(violation.what), "writes"_a = textOf(violation.writes),
                         "states"_a = violation.states, "cut_at"_a = listOf(blame.cutAt),
                         "lost"_a = listOf(blame.lost), "why_lost"_a = blame.whyLost,
                         "early"_a = listOf(blame.early), "read"_a = listOf(blame.read),
                         "output"_a = py::bytes(blame.output)));
  }
  return list;
}

py::object describe(const std::optional<SearchReport>& searched) {
  if (!searched) return py::none();
  const SearchReport& report = *searched;
  return py::dict("points_in_run"_a = report.pointsInRun, "points"_a = report.points,
                  "unfinished_points"_a = report.unfinishedPoints, "states"_a = report.states,
                  "violations"_a = report.violations, "recovery_cuts"_a = report.recoveryCuts,
                  "chains"_a = report.chains, "chain_points"_a = report.chainPoints,
                  "points_by_kind"_a = report.pointsByKind, "examples"_a = listOf(report.examples),
                  "chain_failures"_a = listOf(report.chainFailures),
                  "recoveries"_a = report.recoveries, "recovery_cycles"_a = report.recoveryCycles,
                  "longest_recovery"_a = report.longestRecovery,
                  "recovery_writes"_a = report.recoveryWrites);
}

py::dict describe(const Findings& findings, const Settings& settings) {
  constexpr std::array kAdvice{"never_durable", "needless_flush", "needless_fence", "dram_pointer"};
  py::list advice;
  for (const Advice& each : findings.advice) {
    advice.append(py::dict("kind"_a = kAdvice.at(raw(each.kind)), "site"_a = listOf(each.site),
                           "count"_a = each.count, "executions"_a = each.executions));
  }
  return py::dict("exit_status"_a = 0, "refused_write"_a = py::bytes(),
                  "design"_a = describe(findings.design), "program"_a = describe(findings.program),
                  "unchecked"_a = textOf(findings.unchecked), "runs_again"_a = findings.runsAgain,
                  "advice"_a = advice, "stats"_a = findings.stats, "read"_a = keysRead(settings));
}

py::dict crash(const Command& command, const std::string& design, const Values& values, int input,
               int output, const py::object& locate, std::optional<uint64_t> points,
               std::optional<uint64_t> subsets, uint64_t chains, unsigned jobs,
               const std::string& fault, const std::string& image,
               const std::optional<Command>& checker, std::optional<uint64_t> mostInstructions,
               const std::vector<std::pair<uint64_t, uint64_t>>& only, bool onlyProgram,
               const std::string& saveAs, const std::vector<std::string>& folders,
               const py::object& progress) {
  const DesignInfo& info = DesignInfo::named(design);
  SearchOptions options{
      points, subsets, chains,           jobs, fault.empty() ? nullptr : &Fault::named(fault, info),
      image,  checker, mostInstructions, {},   onlyProgram,
      saveAs};
  for (const auto& [point, subset] : only) options.only.push_back({point, subset});
  Remarks remarks;
  SearchRequest request{{command, streamsOf(input, output, output, locate), &remarks},
                        info,
                        Settings(values),
                        options,
                        reportTo(progress)};
  request.guest.streams.folders = folders;
  py::dict found;
  try {
    found = describe(simulate(remarks, [&] { return searchCrashes(request); }), request.settings);
  } catch (const GuestExited& exit) {
    found["exit_status"] = exit.status;
    found["refused_write"] = py::bytes(exit.refusedWrite);
  }
  found["remarks"] = textOf(remarks.all());
  return found;
}

double runUntimed(const Command& command, const Values& settings) {
  const Outcome outcome = Simulation({command, {-1, -1, 2}}, System::of(DesignInfo::named("none")),
                                     Settings(settings), {}, Simulation::Timing::kNone)
                              .run(nullptr);
  if (outcome.exitStatus != 0) throw RunFailed("the guest failed in the untimed run");
  return outcome.hostSeconds;
}

}  // namespace

PYBIND11_MODULE(_engine, module) {
  declareError<BadInput>(module, "BadInput");
  declareError<RunFailed>(module, "RunFailed");
  static const py::handle kDiffers = py::exception<SetupDiffers>(module, "SetupDiffers").release();
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  py::register_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const SetupDiffers& differs) {
      py::set_error(kDiffers, py::int_(differs.answer));
    }
  });
  py::class_<ImageDraft>(module, "ImageDraft")
      .def(py::init<const std::string&>())
      .def("lock", &ImageDraft::lock)
      .def("path", [](const ImageDraft& draft) { return textOf(draft.path()); })
      .def("publish", [](ImageDraft& draft) { return textOf(draft.publish()); })
      .def("release", &ImageDraft::release);
  py::class_<EventTrace>(module, "EventTrace")
      .def(py::init([](int descriptor, std::set<std::string> events, std::set<CoreId> cores,
                       std::set<uint64_t> addresses, Cycle first, Cycle last) {
        return EventTrace(descriptor,
                          {std::move(events), std::move(cores), std::move(addresses), first, last});
      }));
  module.attr("CONTROLLER") = kController;
  module.attr("HEAP_BASE") = uint64_t{SSP_HEAP_BASE};
  py::class_<Command>(module, "Command")
      .def(
          py::init<std::string, std::vector<std::string>, std::vector<std::string>, std::string>());
  module.def("inspect", [](const std::string& binary) {
    const ElfFile elf(binary);
    return py::dict("dynamic"_a = !elf.interpreter().empty(), "needs_v3"_a = elf.needsV3());
  });
  module.def("functions", [](const std::string& binary, const std::vector<uint64_t>& addresses) {
    const ElfFile elf(binary, 0);
    std::vector<std::string> names;
    for (const uint64_t address : addresses) {
      const ElfFile::Symbol* function = elf.functionAt(address);
      names.push_back(function != nullptr ? ElfFile::nameOf(*function) : "");
    }
    return textOf(names);
  });
  Cipher::installed() = std::make_unique<PythonCipher>();
  module.def("parameters", listParameters);
  module.def("stats", listStats);
  module.def("designs", listDesigns);
  module.def("validate", [](const std::string& design, const Values& settings) {
    System::of(DesignInfo::named(design)).validate(Settings(settings));
  });
  module.def("run", run, "command"_a, "design"_a, "settings"_a, py::kw_only(), "stdin"_a = -1,
             "stdout"_a = 1, "stderr"_a = 2, "locate"_a = py::none(), "progress"_a = py::none(),
             "image"_a = "", "save_as"_a = "", "crash_at"_a = 0, "trace"_a = false,
             "memory_trace"_a = false, "allow_write"_a = std::vector<std::string>(),
             "setups"_a = py::none(), "events"_a = nullptr, "breakdown"_a = py::none());
  module.def("replay", replayRequests);
  module.def("load_plugin", loadPlugin);
  module.def("declare_runtime", declareRuntime);
  module.def("declare_fault", declareFault);
  module.def("declare_stat", [](const std::string& name, const std::string& unit,
                                const std::string& keeps, const std::string& meaning) {
    declareStat(name, unit, named<Aggregation>(kAggregations, keeps), meaning);
  });
  module.def(
      "declare_parameter",
      [](const std::string& name, const std::string& kind, uint64_t initial, uint64_t minimum,
         uint64_t maximum, const std::vector<std::string>& choices, const std::string& meaning) {
        declareParameter(name, named<Kind>(kKinds, kind), initial, {minimum, maximum}, choices,
                         meaning);
      });
  module.def("faults", listFaults);
  module.def("crash", crash, "command"_a, "design"_a, "settings"_a, py::kw_only(), "stdin"_a,
             "output"_a, "locate"_a, "points"_a, "subsets"_a, "chains"_a, "jobs"_a, "fault"_a,
             "image"_a, "checker"_a, "most_instructions"_a, "only"_a, "only_program"_a, "save_as"_a,
             "allow_write"_a, "progress"_a);
  module.def("run_untimed", runUntimed);
}

}  // namespace sspsim::engine
