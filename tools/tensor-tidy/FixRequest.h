// What every kind of `fix` reads from its options and its input, before any work is done.
#pragma once

#include "driver/Inputs.h"
#include "fixits/graph/verify/Verify.h"

namespace tidy {

struct FixRequest {
  /// `modelPaths` are the models to be written. Fails if the call is wrong.
  static llvm::Expected<FixRequest> of(const Options &options,
                                       llvm::ArrayRef<std::string> modelPaths);

  /// The same error, with the input's path before it.
  llvm::Error inInput(llvm::Error error) const;
  RewriteRequest rewriteWith(const Pins &pins) const;

  /// What messages call the model, and the file that it is in.
  std::string name;
  std::string input;
  std::shared_ptr<const Configuration> configuration;
  std::vector<std::pair<std::string, int64_t>> bounds;
  VerifyOptions verifying;
  bool allowsUnsafe = false;
  bool hasExternalWeights = false;
};

/// Whether a name given for a result asks for text or for standard output.
bool isNoBinaryFile(llvm::StringRef path);

} // namespace tidy
