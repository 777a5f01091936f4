// The findings that a project has chosen to live with. docs/settings.md describes the file.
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
    std::string place;
    std::string target;
    /// The gravest that it hides. Empty in an entry from format 1, whose place is coarser too.
    std::optional<Severity> severity;

    auto operator<=>(const Entry &) const = default;
  };

  /// An empty one, to be stored at `path`.
  explicit Baseline(std::string path) : path(std::move(path)) {}
  static llvm::Expected<Baseline> read(const std::string &path);
  llvm::Error write() const;

  void record(const FileReport &file);
  /// Takes over an entry of an earlier baseline that this run could not judge.
  void keep(const Entry &entry, size_t count);
  /// Removes the findings that are recorded, and uses up their entries. `named` are the targets as
  /// the settings name them: an entry for one meaning of a chip's name serves its others too.
  void filter(FileReport &file, llvm::ArrayRef<Target> named);
  /// The absolute path of the file that an entry is about.
  std::string fileOf(const Entry &entry) const;

  std::string path;
  /// How often each was found.
  std::map<Entry, size_t> counts;
  /// Whether an entry from format 1 has hidden a finding that format 2 might tell from it.
  bool hasGuessed = false;

private:
  std::vector<Entry> entriesOf(const FileReport &file, const Finding &finding,
                               llvm::StringRef target, std::optional<Severity> severity) const;
  bool useUp(llvm::ArrayRef<Entry> entries);

  /// What has been recorded, as format 1 would have held it.
  std::map<Entry, size_t> superseded;
};

} // namespace tidy
