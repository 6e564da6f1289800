#pragma once

#include <filesystem>
#include <string>

namespace sspsim {

// The file beside an image in which its next version is written. It is also the image's lock, so a
// run takes it before it loads the image. One that a killed run left behind is taken over.
class ImageDraft {
 public:
  explicit ImageDraft(const std::string& image);
  ImageDraft(const ImageDraft&) = delete;
  ImageDraft& operator=(const ImageDraft&) = delete;
  ~ImageDraft() { release(); }

  // False while another run holds it. Throws BadInput if it cannot be made.
  bool lock();
  std::string path() const { return draft_; }
  // Replaces the image. If another program made that, it is kept, and the result says where.
  std::string publish();
  void release();

 private:
  std::filesystem::path keepOld(const std::string& program) const;

  const std::string named_;
  std::filesystem::path image_, draft_;
  int held_ = -1;
};

}  // namespace sspsim
