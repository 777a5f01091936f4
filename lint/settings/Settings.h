// `tensor-tidy.toml`. docs/settings.md describes it.
#pragma once

#include "lint/advice/Prices.h"
#include "lint/findings/Finding.h"
#include "lint/settings/PathPatterns.h"

#include "llvm/ADT/StringSet.h"

namespace tidy {

inline constexpr llvm::StringRef settingsFileName = "tensor-tidy.toml";
/// The tables that stand for `--dim`, `--input-shape` and `--input-value`.
inline constexpr std::array<std::string_view, 3> pinKeys = {"dims", "input-shapes", "input-values"};

/// What applies to one file.
struct Settings {
  std::vector<std::string> targets;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  /// The length to which a fix pads sequences; 0 if it is not set.
  int64_t padLength = 0;
  /// For each of `pinKeys`, by name.
  std::array<std::map<std::string, std::string>, pinKeys.size()> pins;

  /// Patterns of the functions that run on every step, and of those that do not.
  std::vector<std::string> roots;
  std::vector<std::string> notRoots;

  /// Puts an override, or the command line, on top.
  void apply(const Settings &more);
};

/// Findings at some nodes of some models, which the user has accepted.
struct Suppression {
  llvm::StringSet<> rules;
  std::vector<std::string> nodes;
  /// Empty for every model.
  std::optional<PathPatterns> paths;
  Location place;

  bool appliesTo(llvm::StringRef model) const;
};

struct SettingsFile {
  /// Absolute; empty for the defaults.
  std::string path;
  Settings base;
  std::vector<std::pair<PathPatterns, Settings>> overrides;
  PathPatterns excluded;
  std::vector<Suppression> suppressions;
  /// Where each pattern of `roots` stands.
  std::map<std::string, Location> rootPlaces;
  std::string baseline;
  PriceList prices;

  /// An empty path gives the defaults. An error names the file and the line.
  static llvm::Expected<SettingsFile> read(llvm::StringRef path);
  /// The nearest in the folders above `path`; empty if there is none.
  static std::string findFor(llvm::StringRef path);

  /// The indices of those that apply to a file.
  std::vector<size_t> overridesFor(llvm::StringRef file) const;
  Settings settingsFor(llvm::StringRef file) const;
};

/// Whether a file is TOML with some key in it, as settings and target files are.
bool holdsToml(llvm::StringRef path);

/// Settings, with the targets and the rules that they name.
struct Configuration {
  Settings settings;
  std::vector<Target> targets;
  llvm::StringSet<> rules;
  std::shared_ptr<const SettingsFile> file;
  /// Found when it is first needed, since a check of a model needs none.
  mutable uint64_t knownDigest = 0;

  static llvm::Expected<Configuration> of(const Settings &settings,
                                          const Lexicon *lexicon = nullptr);
  /// The same for configurations that find the same in source code. From any thread.
  uint64_t digest() const;
  /// Takes out the findings of the rules that are off, and counts them.
  void hideOtherRules(FileReport &report) const;
};

/// Takes the suppressed nodes out of a model's findings, and with them the findings that have no
/// other. Notes in the report which suppressions did so.
void applySuppressions(llvm::ArrayRef<Suppression> suppressions, FileReport &model);

} // namespace tidy
