#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/os/files/host_descriptor.h"

namespace sspsim::engine {

// Which of the host's files a guest may reach. It may read regular files and folders, and change
// only what lies below a folder that the user allows. A path is judged once its links and dots are
// resolved, and a guest can make no link. Calls throw SyscallError.
class HostFolders {
 public:
  // Throws BadInput for what is not a folder.
  explicit HostFolders(const std::vector<std::string>& writable);

  // With `follow`, a link in the last place is resolved as well.
  static void requireVisible(const std::string& path, bool follow);
  // Without the bits that would let others run a file as this user.
  static mode_t harmless(mode_t mode) { return mode & ~(S_ISUID | S_ISGID); }

  // Of a file, or of what is in a folder.
  bool mayChange(const std::string& path, bool folder) const;
  // These return the path resolved. The first is for a change to a name, and the second to a file's
  // contents.
  std::filesystem::path changeable(const std::string& path, bool follow);
  std::filesystem::path writableFile(const std::string& path);
  // For a change to an open file's mode or times.
  void requireChangeable(const HostDescriptor& file);

  // The latest path that the guest was not allowed to change, if any.
  const std::string& refused() const { return refused_; }

 private:
  bool allows(const std::filesystem::path& resolved) const;

  std::vector<std::filesystem::path> writable_;
  std::string refused_;
};

}  // namespace sspsim::engine
