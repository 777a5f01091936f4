// The files that `check` is asked about, each with the settings that apply to it.
#pragma once

#include "driver/Options.h"
#include "lint/settings/Settings.h"

namespace tidy {

struct Input {
  enum Kind : uint8_t {
    Model,
    Source,
    /// Not asked for by name. C++ with no sign of torch is checked if a compilation database lists
    /// it, and Python if it mentions a framework.
    OptionalSource,
    /// Found in a folder: checked if no source includes it.
    HeaderIfUnseen,
    /// Found in a folder, but it cannot be read.
    Unreadable,
    /// Found in a folder, and not looked into.
    Skipped
  };

  std::string path;
  Kind kind;
  std::shared_ptr<const Configuration> configuration;
  /// Why it is unreadable or skipped.
  std::string reason;

  bool isSource() const { return kind != Model && kind < Unreadable; }
};

/// The settings that apply to a file, with the command line on top.
llvm::Expected<std::shared_ptr<const Configuration>> configurationFor(llvm::StringRef path,
                                                                      const Options &options);

/// Those of the command line, and after them those of the settings.
Pins pinsFor(const Configuration &configuration, const Pins &given);

/// The source files in a folder that no settings exclude. What cannot be listed is left out.
std::vector<std::string> sourcesIn(llvm::StringRef folder, const Options &options);

llvm::Expected<std::vector<Input>> findInputs(const Options &options);

/// The files in the given folders that would be checked if git did not ignore them.
std::vector<std::string> ignoredInputs(const Options &options);

} // namespace tidy
