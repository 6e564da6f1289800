#pragma once

#include <memory>
#include <vector>

#include "engine/os/files/file_events.h"

namespace sspsim::engine {

// The guest's advisory locks. They keep its own open files apart, and do not reach the host.
class FileLocks {
 public:
  explicit FileLocks(FileEvents& events) : events_(events) {}

  void lockWhole(Thread& thread, const std::shared_ptr<OpenFile>& file, int operation);
  // fcntl's F_GETLK, F_SETLK and F_SETLKW, and their F_OFD_ forms, with the flock at `address`.
  void control(Thread& thread, const std::shared_ptr<OpenFile>& file, int command,
               uint64_t address);
  // The process loses its record locks on a file when it closes any descriptor of that.
  void closed(const OpenFile& file);

 private:
  enum class Kind : uint8_t { kWhole, kOfProcess, kOfOpenFile };
  struct Lock {
    bool isOnFileOf(const Lock& other) const {
      return file == other.file && (kind == Kind::kWhole) == (other.kind == Kind::kWhole);
    }
    bool hasOwnerOf(const Lock& other) const {
      return kind == other.kind && (kind == Kind::kOfProcess || owner.lock() == other.owner.lock());
    }

    std::pair<FileStatus::Device, uint64_t> file;
    Kind kind;
    std::weak_ptr<OpenFile> owner;
    int type;  // F_RDLCK, F_WRLCK or F_UNLCK.
    uint64_t start = 0, end = ~uint64_t{0};
  };

  static Lock lockOn(const std::shared_ptr<OpenFile>& file, Kind kind, int type);
  // Null if there is none.
  const Lock* obstacleTo(const Lock& wanted);
  void apply(Thread& thread, const Lock& wanted, bool waits);

  FileEvents& events_;
  std::vector<Lock> locks_;
};

}  // namespace sspsim::engine
