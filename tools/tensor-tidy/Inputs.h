// The files that `check` is asked about, each with the settings that apply to it.
#pragma once

#include "lint/Settings.h"
#include "tools/tensor-tidy/Commands.h"

namespace tidy {

struct Input {
  enum Kind : uint8_t {
    Model,
    Source,
    /// Found in a folder, with no sign of torch in it: checked if a compilation database lists it.
    SourceIfListed,
    /// Found in a folder: checked if no source includes it.
    HeaderIfUnseen
  };

  std::string path;
  Kind kind;
  std::shared_ptr<const Configuration> configuration;
};

/// The settings that apply to a file, with the command line on top.
llvm::Expected<Configuration> configurationFor(llvm::StringRef path, const Options &options);

llvm::Expected<std::vector<Input>> findInputs(const Options &options);

} // namespace tidy
