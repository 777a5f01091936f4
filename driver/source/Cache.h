// The folder in which one run leaves things for the next. No result may depend on it.
#pragma once

#include "lint/support/Archive.h"

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/MemoryBuffer.h"

#include <optional>
#include <string>

namespace tidy {

/// A hash of the sources that this program was built from.
extern const char *const buildId;

/// Empty if the cache is off.
std::string cacheFolder();
/// In bytes. It applies to the precompiled headers, and again to the projects.
uint64_t cacheCapacity();

/// Changes whenever the file does.
std::string stampOf(const std::string &path);
/// One record of a list that `stampsHold` reads.
inline std::string stampRecord(const std::string &stamp, const std::string &path) {
  return stamp + " " + path + '\0';
}
bool stampsHold(llvm::StringRef records);

/// What is kept of one project. Any number of runs may use it at once, since an entry is replaced
/// whole, and one that is damaged or from another build is taken to be missing.
class ProjectCache {
public:
  /// With an empty root, it holds nothing and keeps nothing.
  explicit ProjectCache(llvm::StringRef root);

  /// Calls `use` if there is such an entry.
  void read(llvm::StringRef name, llvm::function_ref<void(llvm::StringRef)> use) const;
  void write(llvm::StringRef name, llvm::function_ref<void(Archive::Sink)> fill) const;
  std::vector<std::string> names() const;
  bool isOn() const { return !folder.empty(); }
  /// Removes the entries of any project that were written longest ago, until the rest fit.
  static void prune();

private:
  std::string folder;
};

} // namespace tidy
