// Gets the translation units of a project, from the cache or from `tensor-tidy-cxx`.
#pragma once

#include "driver/source/Cache.h"
#include "driver/source/SourceJob.h"

#include <mutex>

namespace tidy {

class CxxUnits {
public:
  explicit CxxUnits(ProjectCache cache) : cache(std::move(cache)) {}

  /// From any thread.
  SourceResult lower(const SourceJob &job);
  /// Those in the cache whose files are as they were, by the real paths of their sources.
  std::map<std::string, SourceResult> allCached();

private:
  bool isCurrent(const SourceResult &result, const Overlay &overlay);

  const ProjectCache cache;
  std::mutex lock;
  /// Whether the precompiled headers with this hash of their stamps are current.
  std::map<uint64_t, bool> headers;
};

} // namespace tidy
