#include "engine/os/files/proc_texts.h"

#include <sys/mman.h>

#include <iomanip>
#include <sstream>

#include "engine/os/loader/program.h"
#include "engine/os/threads/clocks.h"
#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

using std::to_string;

std::string kibibytes(const std::string& name, uint64_t bytes) {
  return name + ":\t" + to_string(bytes / kKiB) + " kB\n";
}

std::string joined(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += word + '\0';
  return text;
}

std::string nameOf(Services& services, int id) {
  Thread* const thread = services.get<ThreadScheduler>().find(id);
  return thread != nullptr ? thread->name() : "";
}

uint64_t residentBytes(Services& services) {
  return services.get<AddressSpace>().residentPages() * kPageBytes;
}

uint64_t mappedBytes(Services& services) {
  uint64_t bytes = 0;
  for (const auto& [start, area] : services.get<AddressSpace>().areas()) bytes += area.end - start;
  return bytes;
}

std::string coreRange(Services& services, int /*thread*/) {
  const size_t cores = services.get<ThreadScheduler>().cores();
  return cores == 1 ? "0\n" : "0-" + to_string(cores - 1) + "\n";
}

std::string describeCores(Services& services, int /*thread*/) {
  const size_t cores = services.get<ThreadScheduler>().cores();
  std::ostringstream text;
  for (size_t core = 0; core < cores; ++core) {
    text << "processor\t: " << core << "\nvendor_id\t: AuthenticAMD\nmodel name\t: sspsim\n"
         << "cpu MHz\t\t: " << services.get<Settings>()[kFrequency] / 1000000 << ".000\n"
         << "physical id\t: 0\nsiblings\t: " << cores << "\ncore id\t\t: " << core
         << "\ncpu cores\t: " << cores
         << "\nflags\t\t: " << cpuinfoFlags(services.get<FrontEnd>().level())
         << "\nclflush size\t: 64\n\n";
  }
  return text.str();
}

std::string describeMemory(Services& services, int /*thread*/) {
  const uint64_t total = services.get<Settings>()[kDramSize];
  const uint64_t free = services.get<AddressSpace>().freeDramBytes();
  return kibibytes("MemTotal", total) + kibibytes("MemFree", free) +
         kibibytes("MemAvailable", free) + kibibytes("Buffers", 0) + kibibytes("Cached", 0) +
         kibibytes("SwapTotal", 0) + kibibytes("SwapFree", 0);
}

// Neighbours that are alike make one line, as Linux would have merged them.
std::string describeMappings(Services& services, int /*thread*/) {
  const Program& program = services.get<Program>();
  const auto& areas = program.space().areas();
  std::ostringstream text;
  text << std::hex << std::setfill('0');
  for (auto next = areas.begin(); next != areas.end();) {
    const auto& [start, area] = *next;
    const FileView& view = area.view;
    uint64_t end = area.end;
    while (++next != areas.end() && next->first == end && next->second.view.file == view.file &&
           next->second.protection == area.protection &&
           (view.file == nullptr || next->second.view.offset == view.offset + (end - start))) {
      end = next->second.end;
    }
    const auto letter = [&, bits = area.protection](unsigned bit, char name) {
      return (bits & bit) != 0 ? name : '-';
    };
    text << std::setw(8) << start << '-' << std::setw(8) << end << ' ' << letter(PROT_READ, 'r')
         << letter(PROT_WRITE, 'w') << letter(PROT_EXEC, 'x') << (view.shared ? 's' : 'p') << ' '
         << std::setw(8) << (view.file != nullptr ? view.offset : 0) << " 00:00 0 ";
    if (view.file != nullptr) text << view.file->name();
    if (view.file == nullptr && program.isInBreak(end - kPageBytes)) text << "[heap]";
    text << (end == AddressSpace::kTop ? "[stack]\n" : "\n");
  }
  return text.str();
}

std::string describeStatus(Services& services, int thread) {
  const std::string user = "\t" + to_string(Process::kUser);
  return "Name:\t" + nameOf(services, thread) + "\nState:\tR (running)\nTgid:\t" +
         to_string(Process::kId) + "\nPid:\t" + to_string(thread) + "\nPPid:\t1\nUid:" + user +
         user + user + user + "\nGid:" + user + user + user + user + "\n" +
         kibibytes("VmSize", mappedBytes(services)) + kibibytes("VmRSS", residentBytes(services)) +
         "Threads:\t" + to_string(services.get<Process>().liveThreads()) + "\n";
}

// proc(5) numbers the fields.
std::string describeInFields(Services& services, int thread) {
  const Clocks::Id clock{
      thread == Process::kId ? Clocks::Id::Kind::kProcess : Clocks::Id::Kind::kThread, thread};
  std::array<uint64_t, 53> fields{};
  fields[4] = 1;
  fields[5] = fields[6] = Process::kId;
  fields[14] =
      services.get<Clocks>().read(clock, services.get<Scheduler>().current().time) / Clocks::kTick;
  fields[18] = 20;
  fields[20] = services.get<Process>().liveThreads();
  fields[23] = mappedBytes(services);
  fields[24] = residentBytes(services) / kPageBytes;
  fields[28] = services.get<Program>().initialStack();
  if (const Thread* found = services.get<ThreadScheduler>().find(thread)) {
    fields[39] = found->state() == Thread::State::kRunning ? found->core().id() : 0;
  }
  std::string text = to_string(thread) + " (" + nameOf(services, thread) + ") R";
  for (size_t i = 4; i < fields.size(); ++i) text += " " + to_string(fields[i]);
  return text + "\n";
}

}  // namespace

const std::vector<ProcText>& machineTexts() {
  static const std::vector<ProcText> kTexts{{"/proc/cpuinfo", describeCores},
                                            {"/proc/meminfo", describeMemory},
                                            {"/sys/devices/system/cpu/online", coreRange},
                                            {"/sys/devices/system/cpu/possible", coreRange},
                                            {"/sys/devices/system/cpu/present", coreRange}};
  return kTexts;
}

const std::vector<ProcText>& processTexts() {
  static const std::vector<ProcText> kTexts{
      {"cmdline", [](Services& all, int) { return joined(all.get<Program>().arguments()); }},
      {"comm", [](Services& all, int thread) { return nameOf(all, thread) + "\n"; }},
      {"environ", [](Services& all, int) { return joined(all.get<Program>().environment()); }},
      {"maps", describeMappings},
      {"stat", describeInFields},
      {"statm",
       [](Services& all, int) {
         return to_string(mappedBytes(all) / kPageBytes) + " " +
                to_string(residentBytes(all) / kPageBytes) + " 0 0 0 0 0\n";
       }},
      {"status", describeStatus}};
  return kTexts;
}

}  // namespace sspsim::engine
