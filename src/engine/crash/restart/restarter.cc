#include "engine/crash/restart/restarter.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "engine/crash/common/library_calls.h"
#include "engine/crash/common/processes.h"
#include "engine/modules/runtime/notes.h"

namespace sspsim::engine {
namespace {

// A step may be a wait, in which no instruction runs.
constexpr uint64_t kWorkOfStep = 200;
// A guest that prints in an endless loop fails to write past this.
constexpr rlim_t kMostOutput = 256 * kMiB;
constexpr off_t kOutputKept = 2000;
constexpr uint64_t kMostStepsToSnapshot = 100000;

int checkedDescriptor(int descriptor) {
  if (descriptor >= 0) return descriptor;
  throw RunFailed(std::string("cannot give a restart its input and output: ") +
                  std::strerror(errno));
}

int newOutput() { return checkedDescriptor(memfd_create("output", MFD_CLOEXEC)); }

void replaceDescriptor(int descriptor, int with) {
  checkedDescriptor(dup2(with, descriptor));
  close(with);
}

std::string endOf(int output) {
  const off_t size = lseek(output, 0, SEEK_END);
  std::string text(std::min(size, kOutputKept), 0);
  const ssize_t got =
      pread(output, text.data(), text.size(), size - static_cast<off_t>(text.size()));
  text.resize(std::max<ssize_t>(got, 0));
  return text;
}

}  // namespace

Restarter::Restarter(const SearchRequest& request, const Command& command, Trial& trial, Done poll)
    : input_(request.guest.streams.in),
      output_(newOutput()),
      poll_(std::move(poll)),
      simulation_(guestOf(request, command), System::of(request.design), request.settings, {},
                  Simulation::Timing::kNone),
      heap_(simulation_.get<AddressSpace>()) {
  simulation_.get<AddressSpace>().watch(footprint_);
  simulation_.get<Process>().followCalls();
  if (const Fault* fault = request.options.fault) simulation_.get<Notes>().plantFault(fault->name);
  simulation_.get<PersistentMalloc>().withhold(trial.history().mallocFrames);
  if (trial.prepare(simulation_)) advanceToSnapshot();
  translated_ = simulation_.get<FrontEnd>().translated(0).size();
}

Restarter::~Restarter() { close(output_); }

Guest Restarter::guestOf(const SearchRequest& request, const Command& command) {
  const auto locate = [this, locate = request.guest.streams.locate](const std::string& path) {
    readInput_ |= path.empty();
    return locate ? locate(path) : path;
  };
  return {command, {input_, output_, output_, request.guest.streams.folders, locate}};
}

// A forked process would share their offsets with all the others.
void Restarter::useOwnStreams() const {
  replaceDescriptor(output_, newOutput());
  const rlimit limit{kMostOutput, kMostOutput};
  setrlimit(RLIMIT_FSIZE, &limit);
  if (input_ < 0) return;
  const std::string path = "/proc/self/fd/" + std::to_string(input_);
  replaceDescriptor(input_, checkedDescriptor(open(path.c_str(), O_RDONLY)));
}

bool Restarter::dependsOnStart() {
  return readInput_ || simulation_.get<Dax>().consulted() ||
         simulation_.get<AddressSpace>().touchedHeapPages().size() != 0;
}

bool Restarter::hasHostFileOpen() {
  const auto& files = simulation_.get<FileTable>().all();
  return std::any_of(files.begin(), files.end(), [](const auto& entry) {
    return dynamic_cast<const HostFile*>(entry.second.file.get()) != nullptr;
  });
}

// A copy runs ahead, to find how far is safe.
void Restarter::advanceToSnapshot() {
  const auto probe = [this] {
    useOwnStreams();
    uint64_t safe = 0;
    try {
      for (uint64_t steps = 1; steps < kMostStepsToSnapshot; ++steps) {
        if (simulation_.step() || dependsOnStart()) break;
        if (!hasHostFileOpen()) safe = steps;
      }
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): each restart will say so.
    }
    return Message().put(safe);
  };
  uint64_t steps = 0;
  inChild(probe, poll_).take(steps);
  while (steps-- != 0) simulation_.step();
}

int Restarter::runToExit(uint64_t mostWork, uint64_t& work) {
  const GuestClock& clock = simulation_.get<GuestClock>();
  const uint64_t before = clock.instructions();
  for (uint64_t steps = 0; work <= mostWork; ++steps) {
    const std::optional<RunLoop::Exit> exit = simulation_.step();
    work = clock.instructions() - before + steps * kWorkOfStep;
    if (exit) return exit->status;
  }
  throw RunFailed(
      "it hangs; if it is only very slow, allow it more with --set sim.max_instructions=N");
}

// A runtime may have copied the pool to DRAM, so reads of the heap do not tell.
bool Restarter::ignoresItsPool() {
  std::set<std::string> called;
  const ElfFile& elf = simulation_.get<Program>().elf();
  for (const uint64_t pc : simulation_.get<FrontEnd>().translated(0)) {
    if (const ElfFile::Symbol* function = elf.functionAt(pc)) called.insert(function->name);
  }
  return called.count("rt_open") != 0 && called.count("rt_root") == 0;
}

Message Restarter::restartHere(Trial& trial, Orders orders) {
  useOwnStreams();
  Restart restart;
  CallStack::Site reader{};
  LibraryCalls library(simulation_.get<Program>());
  const ThreadScheduler& threads = simulation_.get<ThreadScheduler>();
  bool mounted = false;
  if (orders.surveyed) {
    footprint_.ignoreWhile([&] {
      return !mounted ||
             (threads.current() != nullptr && library.inside(threads.current()->calls()));
    });
  }
  if (orders.traced) {
    footprint_.onRead([&, traced = *orders.traced](Bytes read) {
      Thread* thread = mounted && read.line == traced.line ? threads.current() : nullptr;
      if (thread == nullptr || reader[0] != 0 || (read.mask & traced.mask) == 0) return;
      reader = thread->calls().siteOf(thread->executor().pc());
    });
  }
  try {
    simulation_.get<Dax>().mount();
    mounted = true;
    restart.filesOffset = simulation_.get<Dax>().filesOffset();
    restart.failure =
        trial.judge(simulation_, [&] { return runToExit(orders.mostWork, restart.work); });
  } catch (const BadInput& error) {
    restart.failure = error.what();
  }
  Message message;
  message.put(restart.failure, endOf(output_), restart.work, footprint_.reads(),
              restart.filesOffset, orders.surveyed && ignoresItsPool(),
              simulation_.get<FrontEnd>().translated(translated_));
  const Backtrace places =
      orders.traced ? CodeMap(simulation_.get<Program>()).resolve(reader) : Backtrace();
  message.put(places.size());
  for (const CodePlace& place : places) message.put(place.file, place.address);
  return message;
}

Restart Restarter::run(Trial& trial, const StateSpace& space, const State& state,
                       const Orders& orders) {
  const auto restartOnState = [&] {
    space.forEachLoss(state, [this](Line line, const LineData& data) {
      if (heap_.read(line) != data) heap_.at(line) = data;
    });
    return restartHere(trial, orders);
  };
  Message answer = inChild(restartOnState, poll_);
  Restart restart;
  std::vector<uint64_t> blocks;
  size_t places = 0;
  answer.take(restart.failure, restart.output, restart.work, restart.reads, restart.filesOffset,
              restart.ignoresItsPool, blocks, places);
  restart.reader.resize(places);
  for (CodePlace& place : restart.reader) answer.take(place.file, place.address);
  restart.hung = restart.work > orders.mostWork && !restart.failure.empty();
  translateAhead(blocks);
  poll_();
  return restart;
}

// Only what the snapshot has mapped already, and which is the same in every restart.
void Restarter::translateAhead(const std::vector<uint64_t>& blocks) {
  auto& frontEnd = simulation_.get<FrontEnd>();
  for (const uint64_t pc : blocks) {
    const auto* found = simulation_.get<AddressSpace>().areaAt(pc);
    if (found == nullptr || found->second.view.file == nullptr || found->second.view.shared ||
        (found->second.protection & (PROT_EXEC | PROT_WRITE)) != PROT_EXEC) {
      continue;
    }
    try {
      frontEnd.prepare(pc);
    } catch (const PageFault&) {  // NOLINT(bugprone-empty-catch): a restart has mapped other code.
    }
  }
  translated_ += frontEnd.translated(translated_).size();
}

}  // namespace sspsim::engine
