// The models that one `fix` command asks for: one for each combination of padded sizes.
#pragma once

#include "driver/Options.h"
#include "driver/Outputs.h"

namespace tidy {

struct Bucket {
  std::string path;
  /// With one size for each `--pad`.
  Pins pins;
  /// The size halfway between the next smaller bucket and this one, for each `--pad` by its name.
  std::vector<std::pair<std::string, int64_t>> typical;
  /// Empty without `--host-tail`.
  std::string tailPath;
};

struct BucketPlan {
  /// The smallest first.
  std::vector<Bucket> buckets;
  /// Empty unless a `--pad` has several sizes.
  std::string manifestPath;

  /// It names the tail of each bucket that has a `tailPath`.
  std::string manifest() const;
  /// Every file that `fix` would write. `pattern` is the argument of `-o`.
  std::vector<Output> outputs(llvm::StringRef pattern, bool haveWeights) const;
};

llvm::Expected<BucketPlan> planBuckets(const Options &options);

} // namespace tidy
