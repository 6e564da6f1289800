#pragma once

#include <sys/epoll.h>

#include <list>

#include "engine/os/files/open_file.h"

namespace sspsim::engine {

// epoll's list of the files that it watches. Calls throw SyscallError.
class EpollFile : public OpenFile {
 public:
  EpollFile() : OpenFile(O_RDWR) {}

  FileStatus status() const override { return {0600}; }
  uint32_t readiness() const override;
  std::optional<uint64_t> wakeUps() const override;

  void control(int operation, int fd, const std::shared_ptr<OpenFile>& file, epoll_event wanted);
  std::vector<epoll_event> takeEvents(size_t most);

 private:
  struct Watch {
    uint32_t due() const;

    int fd;
    std::weak_ptr<OpenFile> file;  // It is dropped when the file's last descriptor is closed.
    epoll_event wanted;
    std::optional<uint64_t> reportedAt{};  // The file's wakeUps, at the latest report.
  };

  bool reaches(const OpenFile& other) const;

  std::list<Watch> watches_;
};

}  // namespace sspsim::engine
