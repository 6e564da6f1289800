#include "engine/modules/pmo/options.h"

#include "engine/memory/memory_system.h"
#include "persist/errors.h"

namespace sspsim::engine {
namespace {

constexpr Parameter::Range kLatencies{0, 1000 * kUs}, kLineCosts{0, 100000};

const Parameter kShadows{"lpmo.shadows",
                         {"dram", "cxl_dram", "nvram"},
                         "Where shadow pages lie: in local DRAM, in the cxl.dram_size behind the "
                         "link, or in NVRAM, which needs cxl.encryption."};
const Parameter kDepth{
    "lpmo.depth",
    Kind::kCount,
    4,
    {0, 1 << 20},
    "The pages after a faulting one that are brought in ahead; 0 predicts none."};
const Parameter kIntegrity{
    "pmo.integrity",
    Kind::kFlag,
    1,
    {0, 1},
    "A page's HMAC-SHA256 is checked as it comes in, and updated at detach."};
const Parameter kCipherCycles{
    "pmo.cipher_cycles", Kind::kCycles, 56, kLineCosts,
    "AES-XTS-256 of one line. OpenSSL's aesni-x86_64.pl gives Skylake 0.63 cycles a byte with "
    "128-bit keys; this is that for 14 rounds in place of 10."};
const Parameter kHashCycles{
    "pmo.hash_cycles", Kind::kCycles, 493, kLineCosts,
    "SHA-256 of one line. OpenSSL's sha512-x86_64.pl gives Skylake 7.70 cycles a byte."};
const Parameter kScanCycles{"pmo.scan_cycles", Kind::kCycles, 4, kLineCosts,
                            "For psync to test one resident page's dirty bit. An assumption."};
const Parameter kFaultLatency{
    "pmo.fault_latency", Kind::kTime, kUs, kLatencies,
    "To enter the kernel at a page fault, map the page and return. An assumption."};
const Parameter kAttachLatency{
    "pmo.attach_latency", Kind::kTime, 2 * kUs, kLatencies,
    "To look an object up, derive and check its keys, and reserve its addresses. An assumption."};
const Parameter kQueueLatency{
    "pmo.queue_latency", Kind::kTime, 100 * kNs, kLatencies,
    "To hand a prediction or a detach to a kernel thread. An assumption."};

// runtimes/common/object_heap.c reads these.
const Parameter kPsyncEvery{"pmo.psync_every",
                            Kind::kCount,
                            1,
                            {1, 1000000000},
                            "Transactions for each psync. Above 1, a cut may lose committed ones."};
const Parameter kReattachEvery{"pmo.reattach_every",
                               Kind::kCount,
                               0,
                               {0, 1000000000},
                               "The psyncs for each detach and attach; 0 stays attached."};
const Parameter kKey{"pmo.key",
                     Kind::kCount,
                     1,
                     {0, uint64_t{1} << 62},
                     "In decimal, the key of a workload's objects and of runtime.h's pool."};

}  // namespace

const ObjectStats kObjectStats{
    {"pmo.attaches", "calls", "Objects attached."},
    {"pmo.psyncs", "calls", "psyncs, whether or not a page was dirty."},
    {"pmo.pages_synced", "pages", "Dirty pages that psyncs wrote."},
    {"pmo.faults", "pages", "Pages mapped at their first access after an attach."},
    {"pmo.pages_loaded", "pages", "Shadow pages filled, on demand or ahead."},
    {"pmo.fault_cycles", "cycles", "Threads' time in page faults, summed."},
    {"pmo.psync_data_cycles", "cycles", "In psync, writing the primary copy."},
    {"pmo.psync_other_cycles", "cycles",
     "In the rest of psync: finding dirty pages, and making the second copy durable."},
    {"pmo.attach_cycles", "cycles",
     "In attach, with any recovery, but for pmo.attach_stall_cycles."},
    {"pmo.attach_stall_cycles", "cycles", "In attach, waiting for the object's last detach."},
    {"pmo.detach_cycles", "cycles", "In detach, which leaves checksums and erasing to a thread."},
    {"pmo.background_cycles", "cycles", "Kernel threads' time on predictions and detaches."},
    {"lpmo.predictions", "pages", "Pages that the predictor asked for."},
    {"lpmo.predictions_used", "pages", "Predicted pages that the program then reached."},
    {"lpmo.predictions_timely", "pages",
     "Predicted pages that were ready when the program reached them."},
    {"recovery.trusted_pages", "pages",
     "Pages synced since an object's last detach, which have no checksum, so recovery trusts "
     "them."}};

ObjectOptions::ObjectOptions(const Settings& settings, ObjectScheme scheme) {
  if (scheme == ObjectScheme::kLpmo) {
    shadows = static_cast<Shadows>(settings[kShadows]);
    depth = settings[kDepth];
  }
  integrity = settings[kIntegrity] != 0;
  deviceEncrypts = cxlEncrypts(settings);
  seed = settings[kSeed];
  cipherCycles = deviceEncrypts ? 0 : settings[kCipherCycles];
  hashCycles = integrity ? settings[kHashCycles] : 0;
  scanCycles = settings[kScanCycles];
  faultLatency = settings.cycles(kFaultLatency);
  attachLatency = settings.cycles(kAttachLatency);
  queueLatency = settings.cycles(kQueueLatency);
  if (scheme == ObjectScheme::kLpmo && inPlace() && !deviceEncrypts) {
    throw BadInput(
        "lpmo.shadows=nvram would leave plaintext in NVRAM, unless that lies behind the CXL link "
        "with cxl.encryption on: use --config cxl-c as it is, or --design gpmo");
  }
  if (shadows == Shadows::kCxlDram && cxlDramBytes(settings) == 0) {
    throw BadInput("lpmo.shadows=cxl_dram needs cxl.memory and cxl.dram_size: use --config cxl-cf");
  }
}

}  // namespace sspsim::engine
