#include "engine/os/files/epoll_file.h"

#include <algorithm>

namespace sspsim::engine {

uint32_t EpollFile::Watch::due() const {
  const std::shared_ptr<OpenFile> open = file.lock();
  if (open == nullptr || (reportedAt && (wanted.events & EPOLLONESHOT) != 0)) return 0;
  if ((wanted.events & EPOLLET) != 0 && reportedAt == open->wakeUps()) return 0;
  return open->readiness() & (wanted.events | EPOLLERR | EPOLLHUP);
}

uint32_t EpollFile::readiness() const {
  const auto isDue = [](const Watch& watch) { return watch.due() != 0; };
  return std::any_of(watches_.begin(), watches_.end(), isDue) ? POLLIN : 0;
}

std::optional<uint64_t> EpollFile::wakeUps() const {
  uint64_t total = 0;
  for (const Watch& watch : watches_) {
    if (const auto file = watch.file.lock()) total += file->wakeUps().value_or(0) + 1;
  }
  return total;
}

bool EpollFile::reaches(const OpenFile& other) const {
  return this == &other || std::any_of(watches_.begin(), watches_.end(), [&](const Watch& watch) {
           const auto inner = std::dynamic_pointer_cast<EpollFile>(watch.file.lock());
           return inner != nullptr && inner->reaches(other);
         });
}

void EpollFile::control(int operation, int fd, const std::shared_ptr<OpenFile>& file,
                        epoll_event wanted) {
  if (!file->wakeUps()) throw SyscallError{EPERM};
  if (file.get() == this) throw SyscallError{EINVAL};
  watches_.remove_if([](const Watch& watch) { return watch.file.expired(); });
  const auto found = std::find_if(watches_.begin(), watches_.end(), [&](const Watch& watch) {
    return watch.fd == fd && watch.file.lock() == file;
  });
  if (operation == EPOLL_CTL_ADD) {
    const auto inner = std::dynamic_pointer_cast<EpollFile>(file);
    if (inner != nullptr && inner->reaches(*this)) throw SyscallError{ELOOP};
    if (found != watches_.end()) throw SyscallError{EEXIST};
  } else {
    if (operation != EPOLL_CTL_MOD && operation != EPOLL_CTL_DEL) throw SyscallError{EINVAL};
    if (found == watches_.end()) throw SyscallError{ENOENT};
    watches_.erase(found);
  }
  if (operation != EPOLL_CTL_DEL) watches_.push_back({fd, file, wanted});
}

// What has been reported goes to the back, so that a short list starves nothing.
std::vector<epoll_event> EpollFile::takeEvents(size_t most) {
  std::vector<epoll_event> events;
  std::list<Watch> reported;
  for (auto next = watches_.begin(); next != watches_.end() && events.size() < most;) {
    const auto watch = next++;
    const uint32_t due = watch->due();
    if (due == 0) continue;
    events.push_back({due, watch->wanted.data});
    watch->reportedAt = watch->file.lock()->wakeUps();
    reported.splice(reported.end(), watches_, watch);
  }
  watches_.splice(watches_.end(), reported);
  return events;
}

}  // namespace sspsim::engine
