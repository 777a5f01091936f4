#include "driver/Includes.h"

#include "driver/source/SourceJob.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

namespace tidy {

Includes::Includes(llvm::ArrayRef<std::string> files) {
  for (const std::string &file : files) {
    if (!isCompiled(file))
      continue;
    auto buffer =
        llvm::sys::fs::is_regular_file(file) ? llvm::MemoryBuffer::getFile(file) : nullptr;
    // Checking it will say why it cannot be read.
    if (!buffer || !*buffer || (*buffer)->getBuffer().contains('\0')) {
      includersOfTorch.emplace_back(file);
      continue;
    }
    llvm::SmallVector<llvm::StringRef> lines;
    llvm::SplitString((*buffer)->getBuffer(), lines, "#");
    for (llvm::StringRef line : lines) {
      if (line = line.ltrim(" \t"); !line.consume_front("include"))
        continue;
      const llvm::StringRef name =
          line.ltrim(" \t<\"").take_until([](char c) { return c == '>' || c == '"'; });
      if (name.starts_with("torch/") || name.starts_with("ATen/"))
        includersOfTorch.emplace_back(file);
      includers[llvm::sys::path::filename(name)].emplace_back(file);
    }
  }
}

llvm::StringSet<> Includes::usersOf(std::vector<std::string> files) const {
  llvm::StringSet<> users;
  while (!files.empty()) {
    const std::string file = std::move(files.back());
    files.pop_back();
    if (users.insert(file).second)
      llvm::append_range(files, includers.lookup(llvm::sys::path::filename(file)));
  }
  return users;
}

} // namespace tidy
