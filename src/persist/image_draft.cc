#include "persist/image_draft.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "persist/errors.h"
#include "persist/image_file.h"

namespace sspsim {
namespace {

namespace fs = std::filesystem;

// With their additions, names stay within the 255 bytes that file systems allow.
constexpr size_t kMostOfImage = 160, kMostOfProgram = 64;

bool isAt(int file, const fs::path& path) {
  struct stat held{}, named{};
  return ::fstat(file, &held) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

}  // namespace

// Through a link, the file that it names is replaced.
ImageDraft::ImageDraft(const std::string& image) : named_(image) {
  std::error_code error;
  image_ = fs::weakly_canonical(fs::absolute(image, error), error);
  if (error) image_ = image;
  draft_ = image_.parent_path() /
           ("." + image_.filename().string().substr(0, kMostOfImage) + ".partial");
}

bool ImageDraft::lock() {
  while (held_ < 0) {
    const int file = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    const int error = file < 0 || ::flock(file, LOCK_EX | LOCK_NB) != 0 ? errno : 0;
    // The last holder may have just renamed or removed what was opened.
    if (error == 0 && isAt(file, draft_)) {
      held_ = file;
    } else if (file >= 0) {
      ::close(file);
    }
    if (error == EWOULDBLOCK) return false;
    if (error != 0)
      throw BadInput("cannot write the image " + named_ + ": " + std::strerror(error));
  }
  return true;
}

std::string ImageDraft::publish() {
  try {
    std::string note;
    if (fs::exists(image_)) {
      fs::permissions(draft_, fs::status(image_).permissions());
      const std::string maker = ImageFile::readHeader(image_).program;
      const std::string saver = ImageFile::readHeader(draft_).program;
      if (!maker.empty() && maker != saver) {
        note = named_ + " was made by " + maker + ", and " + saver +
               " has saved over it; the old image is kept as " + keepOld(maker).string();
      }
    }
    fs::rename(draft_, image_);
    ::close(std::exchange(held_, -1));
    return note;
  } catch (const fs::filesystem_error& error) {
    throw RunFailed("cannot write the image " + named_ +
                    ", which is left as it was: " + error.code().message());
  }
}

fs::path ImageDraft::keepOld(const std::string& program) const {
  const std::string first = image_.filename().string().substr(0, kMostOfImage) + ".from-" +
                            fs::path(program.substr(0, kMostOfProgram)).filename().string();
  fs::path kept = image_.parent_path() / first;
  for (unsigned number = 2; fs::exists(fs::symlink_status(kept)); ++number) {
    kept.replace_filename(first + "." + std::to_string(number));
  }
  // A link takes no time, so a kill can hardly come between the run's result and its image.
  if (::link(image_.c_str(), kept.c_str()) != 0) fs::copy_file(image_, kept);
  return kept;
}

void ImageDraft::release() {
  if (held_ < 0) return;
  ::unlink(draft_.c_str());
  ::close(std::exchange(held_, -1));
}

}  // namespace sspsim
