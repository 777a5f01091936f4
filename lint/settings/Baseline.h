// The findings that a project has chosen to live with. docs/baselines.md describes the file.
#pragma once

#include "lint/findings/Finding.h"

#include <map>

namespace tidy {

class Baseline {
public:
  struct Entry {
    /// Relative to the baseline's folder.
    std::string path;
    std::string rule;
    /// Of format 1, only a place, and a coarser one.
    FaultSite site;
    std::string target;
    /// The gravest that it hides. Empty in an entry from format 1.
    std::optional<Severity> severity;

    auto operator<=>(const Entry &) const = default;
  };

  /// An empty one, to be stored at `path`.
  explicit Baseline(std::string path) : path(std::move(path)) {}
  static llvm::Expected<Baseline> read(const std::string &path);
  llvm::Error write() const;

  void record(const FileReport &file, const Finding &finding, llvm::StringRef target);
  /// The absolute path of the file that an entry is about.
  std::string fileOf(const Entry &entry) const;

  std::string path;
  /// How often each was found.
  std::map<Entry, size_t> counts;
};

} // namespace tidy
