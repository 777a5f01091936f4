// A zip file, of which only the directory and the entries that are asked for are read.
#pragma once

#include "llvm/Support/Error.h"

#include <memory>
#include <string>
#include <vector>

struct zip;

namespace tidy {

class ZipFile {
public:
  static llvm::Expected<ZipFile> open(const std::string &path);

  /// Fails, without unpacking more, for an entry of more than `maxMebibytes`.
  llvm::Expected<std::string> read(size_t index, uint64_t maxMebibytes) const;

  /// These live as long as the file.
  std::vector<llvm::StringRef> names;

private:
  std::shared_ptr<zip> archive;
};

} // namespace tidy
