// The system calls, made from a thread of the kernel's so that no guest code is needed.
#include <linux/futex.h>
#include <sys/syscall.h>

#include <filesystem>

#include "engine/sim/simulation.h"
#include "harness.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kPage = kPageBytes, kScratch = 0x10000000, kElsewhere = 0x20000000;
constexpr uint64_t kData = PROT_READ | PROT_WRITE, kAnonymous = MAP_PRIVATE | MAP_ANONYMOUS;

class Caller {
 public:
  Caller(Services& services, Thread& thread) : services(services), thread(thread) {
    services.get<AddressSpace>().mapAnonymous(kScratch, 4 * kPage, kData);
  }

  template <typename... Arguments>
  int64_t operator()(uint64_t number, Arguments... arguments) {
    return Kernel::syscalls().call(number, {argument(arguments)...}, thread, services);
  }
  // Copies it to the guest's memory, and returns its address there.
  template <typename Value>
  uint64_t place(const Value& value) {
    thread.memory().write(next_, value);
    return std::exchange(next_, next_ + roundUp(sizeof value, kWordBytes));
  }
  bool allows(uint64_t address, unsigned needed) const {
    return services.get<AddressSpace>().translate(address, needed).has_value();
  }

  Services& services;
  Thread& thread;

 private:
  static uint64_t argument(int64_t value) { return value; }
  uint64_t argument(const char* text) {
    std::array<char, 64> copy{};
    std::string(text).copy(copy.data(), copy.size() - 1);
    return place(copy);
  }

  uint64_t next_ = kScratch;
};

void inKernel(const std::function<void(Caller&)>& body, const ModuleInfo* module = nullptr) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  Simulation simulation({{build / "workloads/sps", {}}, {-1, -1, -1}},
                        {DesignInfo::named("none").parts, module}, Settings(), {});
  simulation.replaceProgram([&](Thread& thread) {
    Caller call(simulation.services(), thread);
    body(call);
    simulation.get<RunLoop>().exit({0, thread.now()});
  });
  simulation.run(nullptr);
}

TEST_CASE("a handler is given services, the caller and arguments by its parameters' types") {
  inKernel([](Caller& call) {
    SyscallTable table;
    table.add(1,
              [](uint8_t low, Thread& thread, const std::string& text, FileTable& files, int fd) {
                CHECK(low == 0x34);
                CHECK(thread.inKernel());
                CHECK(text == "word");
                return files.at(fd)->flags();
              });
    const uint64_t text = call.place("word");
    CHECK(table.call(1, {0x1234, text, 1}, call.thread, call.services) == O_WRONLY);
    CHECK(table.call(1, {0x1234, text, 9}, call.thread, call.services) == -EBADF);
    CHECK(table.call(1, {0x1234, 0, 1}, call.thread, call.services) == -EFAULT);
    CHECK_THROWS_AS(table.add(1, [] {}), std::logic_error);
    CHECK(table.call(2, {}, call.thread, call.services) == -ENOSYS);
    CHECK(table.call(2, {}, call.thread, call.services) == -ENOSYS);
    CHECK(call.services.get<Remarks>().all().size() == 1);
  });
}

TEST_CASE("every service that a handler names exists, or is a module that is not loaded") {
  inKernel([](Caller& call) {
    REQUIRE(Kernel::syscalls().services().count(typeid(FileTable)) == 1);
    for (const std::type_index type : Kernel::syscalls().services()) {
      harness::Throws<BadInput>([&] { call.services.get(type); });  // Any other error fails.
    }
  });
}

TEST_CASE("open takes the lowest free descriptor, and a duplicate shares its position") {
  inKernel([](Caller& call) {
    CHECK(call(SYS_open, "/pmem/a", O_RDWR) == -ENOENT);
    REQUIRE(call(SYS_open, "/pmem/a", O_RDWR | O_CREAT, 0600) == 3);
    CHECK(call(SYS_open, "/pmem/a", O_RDWR | O_CREAT | O_EXCL) == -EEXIST);
    CHECK(call(SYS_close, 0) == 0);
    CHECK(call(SYS_close, 0) == -EBADF);
    REQUIRE(call(SYS_dup, 3) == 0);
    CHECK(call(SYS_write, 3, "abcdef", 6) == 6);
    CHECK(call(SYS_lseek, 0, 0, SEEK_CUR) == 6);
    CHECK(call(SYS_lseek, 0, -7, SEEK_END) == -EINVAL);
    CHECK(call(SYS_lseek, 1, 0, SEEK_SET) == -ESPIPE);
  });
}

TEST_CASE("a call on a path needs no descriptor, and leaves none open") {
  inKernel([](Caller& call) {
    CHECK(call(SYS_truncate, "/dev/null", 0) == -EINVAL);
    CHECK(call(SYS_dup, 0) == 3);
    while (call(SYS_dup, 0) >= 0) continue;
    CHECK(call(SYS_open, "/dev/null", O_RDONLY) == -EMFILE);
    CHECK(call(SYS_access, "/dev/null", R_OK) == 0);
  });
}

TEST_CASE("a DAX file reads back what was written, with zeros in a hole") {
  inKernel([](Caller& call) {
    const int64_t fd = call(SYS_open, "/pmem/a", O_RDWR | O_CREAT, 0600);
    REQUIRE(call(SYS_pwrite64, fd, "xyz", 3, kPage - 1) == 3);
    const uint64_t buffer = call.place("-------");
    CHECK(call(SYS_pread64, fd, buffer, 100, kPage - 2) == 4);
    CHECK(call.thread.memory().read<std::array<char, 5>>(buffer) ==
          std::array<char, 5>{0, 'x', 'y', 'z', '-'});
    CHECK(call(SYS_lseek, fd, 0, SEEK_CUR) == 0);
    CHECK(call(SYS_pread64, fd, buffer, 1, -1) == -EINVAL);
    CHECK(call(SYS_read, fd, kElsewhere, 1) == -EFAULT);
    CHECK(call(SYS_write, call(SYS_open, "/pmem/a", O_RDONLY), buffer, 1) == -EBADF);
  });
}

TEST_CASE("rename replaces a DAX file, and does not leave the folder") {
  inKernel([](Caller& call) {
    call(SYS_ftruncate, call(SYS_creat, "/pmem/a", 0600), 10);
    call(SYS_ftruncate, call(SYS_creat, "/pmem/b", 0600), 20);
    CHECK(call(SYS_rename, "/pmem/a", "/elsewhere") == -EXDEV);
    const int64_t folder = call(SYS_open, "/pmem", O_RDONLY);
    CHECK(call(SYS_renameat, folder, "a", AT_FDCWD, "/pmem/b") == 0);
    const uint64_t status = call.place<struct stat>({});
    CHECK(call(SYS_stat, "/pmem/a", status) == -ENOENT);
    CHECK(call(SYS_newfstatat, folder, "b", status) == 0);
    CHECK(call.thread.memory().read<struct stat>(status).st_size == 10);
  });
}

TEST_CASE("mmap, mprotect and munmap change the page table") {
  inKernel([](Caller& call) {
    REQUIRE(call(SYS_mmap, kElsewhere, 2 * kPage, kData, kAnonymous, -1, 0) == kElsewhere);
    CHECK(call(SYS_mmap, kElsewhere, kPage, kData, kAnonymous | MAP_FIXED_NOREPLACE, -1, 0) ==
          -EEXIST);
    CHECK(call(SYS_mmap, 0, 0, kData, kAnonymous, -1, 0) == -EINVAL);
    CHECK(call(SYS_mprotect, kElsewhere, 1, PROT_READ) == 0);
    CHECK_FALSE(call.allows(kElsewhere, PROT_WRITE));
    CHECK(call.allows(kElsewhere + kPage, PROT_WRITE));
    CHECK(call(SYS_munmap, kElsewhere + 1, kPage) == -EINVAL);
    CHECK(call(SYS_munmap, kElsewhere, kPage) == 0);
    CHECK_FALSE(call.allows(kElsewhere, PROT_READ));
    CHECK(call(SYS_mprotect, kElsewhere, 2 * kPage, PROT_READ) == -ENOMEM);
  });
}

TEST_CASE("a shared mapping of a DAX file is NVRAM, and a private one is a copy") {
  inKernel([](Caller& call) {
    const int64_t fd = call(SYS_open, "/pmem/a", O_RDWR | O_CREAT, 0600);
    call(SYS_write, fd, "old", 4);
    const int64_t shared = call(SYS_mmap, 0, kPage, kData, MAP_SHARED, fd, 0);
    const int64_t copy = call(SYS_mmap, 0, kPage, kData, MAP_PRIVATE, fd, 0);
    call(SYS_pwrite64, fd, "new", 4, 0);
    CHECK(call.services.get<AddressSpace>().persistentTargetOf(shared).has_value());
    CHECK(call.thread.memory().readString(shared) == "new");
    CHECK(call.thread.memory().readString(copy) == "old");
    const int64_t readOnly = call(SYS_open, "/pmem/a", O_RDONLY);
    CHECK(call(SYS_mmap, 0, kPage, kData, MAP_SHARED, readOnly, 0) == -EACCES);
  });
}

TEST_CASE("a sleep and a futex's timeout pass in simulated time") {
  inKernel([](Caller& call) {
    const uint64_t millisecond = call.place(timespec{0, 1000000}), word = call.place(uint32_t{7});
    CHECK(call(SYS_nanosleep, millisecond) == 0);
    CHECK(call(SYS_futex, word, FUTEX_WAIT_PRIVATE, 8, millisecond) == -EAGAIN);
    CHECK(call(SYS_futex, word, FUTEX_WAIT_PRIVATE, 7, millisecond) == -ETIMEDOUT);
    CHECK(call(SYS_nanosleep, call.place(timespec{0, -1})) == -EINVAL);
    const uint64_t now = call.place(timespec{});
    call(SYS_clock_gettime, CLOCK_MONOTONIC, now);
    CHECK(call.thread.memory().read<timespec>(now).tv_nsec / 1000 == 2000);
  });
}

TEST_CASE("a futex wake reaches as many sleepers as it asks for") {
  inKernel([](Caller& call) {
    const uint64_t word = call.place(uint32_t{0});
    auto& threads = call.services.get<ThreadScheduler>();
    unsigned woken = 0;
    for (unsigned i = 0; i < 3; ++i) {
      threads.start(call.services.get<Process>().spawnInKernel([&](Thread& thread) {
        call.services.get<Futexes>().wait(thread, word, 0, kNever);
        ++woken;
        threads.exit(thread);
      }),
                    0);
    }
    call.thread.spend(1000);
    CHECK(call(SYS_futex, word, FUTEX_WAKE_PRIVATE, 2) == 2);
    CHECK(woken == 0);
    call.thread.spend(threads.wakeLatency() + 1);
    CHECK(woken == 2);
  });
}

// A module that the OS has never heard of. It owns one page, which it fills at the first fault.
class Greeter : public KernelModule, private Pager {
 public:
  static constexpr uint64_t kCall = 9000;

  explicit Greeter(Services& services) : space_(services.get<AddressSpace>()) {}
  void map(uint64_t address) { space_.mapPaged(address, kPage, *this); }

 private:
  std::optional<Translation> translate(uint64_t /*address*/, unsigned needed) override {
    return needed == PROT_READ ? frame_ : std::nullopt;
  }
  std::optional<std::string> fault(Thread& /*thread*/, uint64_t /*address*/,
                                   unsigned needed) override {
    if (needed != PROT_READ) return "it is read-only";
    frame_ = {space_.takeFrame(), PROT_READ};
    std::memcpy(space_.bytes(frame_->address), "hello", 6);
    return std::nullopt;
  }

  AddressSpace& space_;
  std::optional<Translation> frame_;
};

const ModuleInfo kGreeter{"greeter",
                          {typeid(Greeter), makeModule<Greeter>,
                           [](SyscallTable& table) { table.add(Greeter::kCall, &Greeter::map); },
                           "no greeter is loaded"}};

TEST_CASE("a module that registers itself gets its system calls and its page faults") {
  inKernel(
      [](Caller& call) {
        REQUIRE(call(Greeter::kCall, kElsewhere) == 0);
        CHECK(call.thread.memory().readString(kElsewhere) == "hello");
        CHECK(call(SYS_getrandom, kElsewhere, 8) == -EFAULT);
        CHECK(call(SYS_munmap, kElsewhere, kPage) == -EINVAL);
      },
      &kGreeter);
  CHECK_THROWS_AS(inKernel([](Caller& call) { call(Greeter::kCall, kElsewhere); }), BadInput);
}

}  // namespace
}  // namespace sspsim::engine
