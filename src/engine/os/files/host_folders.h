#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace sspsim::engine {

// Which of the host's files a guest may reach. It may read regular files, and change only what lies
// below a folder that the user allows. A path is judged once its links and dots are resolved, and a
// guest can make no link. Calls throw SyscallError.
class HostFolders {
 public:
  // Throws BadInput for what is not a folder.
  explicit HostFolders(const std::vector<std::string>& writable);

  // Returns a descriptor of the host's, for a regular file.
  int open(const std::string& path, int flags);
  // False for a regular file, true for a folder.
  static bool isFolder(const std::string& path);
  bool mayChange(const std::string& path) const;
  void remove(const std::string& path, bool folder);
  void rename(const std::string& from, const std::string& to);
  void makeFolder(const std::string& path);

  // The latest path that the guest was not allowed to change, if any.
  const std::string& refused() const { return refused_; }

 private:
  bool allows(const std::filesystem::path& resolved) const;
  // With `follow`, a link in the last place is resolved as well.
  std::filesystem::path changeable(const std::string& path, bool follow);

  std::vector<std::filesystem::path> writable_;
  std::string refused_;
};

}  // namespace sspsim::engine
