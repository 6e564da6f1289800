#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/os/files/dax.h"
#include "engine/os/files/host_folders.h"
#include "engine/os/files/swap_device.h"

namespace sspsim::engine {

// Thrown to make a system call fail with this errno.
struct SyscallError {
  int number;
};

// Where the guest's input comes from, and where its output may go.
struct Streams {
  // The host's file descriptors behind the guest's first three; -1 is an empty stream.
  int in = -1, out = 1, error = 2;
  // The host's folders in which it may write.
  std::vector<std::string> folders{};
  // If set, it hears of each of the host's paths before the guest first looks there, and gives the
  // path to use. An empty one says that the guest is about to read `in` for the first time.
  std::function<std::string(const std::string&)> locate{};

  // For a run that starts again after a cut: the same input, and only errors to see.
  Streams again(int errors = -1) const { return {in, -1, errors, {}, locate}; }
};

// The guest's open files: its streams, the host's regular files, and those of the DAX folder.
// Nothing that differs between hosts or runs, such as a time stamp or /proc, shows through.
class Files {
 public:
  Files(Process& process, const Streams& streams, Dax& dax, SwapDevice& swap, uint64_t seed);

  int open(Thread& thread, const std::string& path, int flags);
  int duplicate(int fd);
  int duplicateAs(int fd, int as);
  void close(int fd);
  // `offset` is -1 for the file's own position.
  int64_t read(Thread& thread, int fd, uint64_t buffer, uint64_t size, int64_t offset);
  int64_t write(Thread& thread, int fd, uint64_t buffer, uint64_t size, int64_t offset);
  int64_t seek(int fd, int64_t offset, int whence);
  // With `onlyGrow`, a longer file stays as it is.
  void resize(Thread& thread, int fd, int64_t size, bool onlyGrow);
  void sync(Thread& thread, int fd);
  int64_t list(Thread& thread, int fd, uint64_t buffer, uint64_t size);
  void stat(Thread& thread, int fd, uint64_t buffer);
  int flags(int fd);
  // Null unless it is a file of the DAX folder.
  Dax::Handle daxFile(int fd);
  bool inDaxFolder(int fd);

  // A path that is relative to an open folder, as one that needs none.
  std::string pathFrom(int fd, const std::string& path);
  static bool inDaxFolder(const std::string& path);
  // `buffer` may be zero.
  void stat(Thread& thread, const std::string& path, uint64_t buffer);
  bool mayChange(const std::string& path) const;
  void remove(Thread& thread, const std::string& path, bool folder);
  void rename(Thread& thread, const std::string& from, const std::string& to);
  void makeFolder(const std::string& path);

  const std::string& refused() const { return host_.refused(); }

 private:
  enum class Kind : uint8_t { kStream, kHost, kDax, kDaxFolder, kRandom, kUuid, kSwap };
  // Duplicates of a descriptor share one.
  struct File {
    File(Kind kind, int flags, int host = -1) : kind(kind), flags(flags), host(host) {}
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    const Kind kind;
    const int flags, host;
    Dax::Handle dax;
    uint64_t position = 0;
  };
  using Open = std::shared_ptr<File>;

  Open find(int fd);
  Open openDax(Thread& thread, const std::string& name, int flags);
  int add(Open file);
  const std::string& locate(const std::string& path);
  void resizeDax(Thread& thread, Dax::File& file, uint64_t size);
  static int64_t readHost(Thread& thread, int host, uint64_t buffer, uint64_t size, int64_t offset);
  int64_t readRandom(Thread& thread, File& file, uint64_t buffer, uint64_t size);

  Process& process_;
  const Streams streams_;
  std::map<std::string, std::string> located_;
  Dax& dax_;
  SwapDevice& swap_;
  HostFolders host_;
  uint64_t random_;
  std::map<int, Open> files_;
};

}  // namespace sspsim::engine
