// What a rule reports, in any language, and how findings add up to a verdict.
#pragma once

#include "lint/findings/FaultSite.h"
#include "lint/findings/Fix.h"
#include "lint/findings/Partition.h"
#include "lint/targets/Target.h"

#include "llvm/ADT/ArrayRef.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tidy {

enum class Severity { Note, Warning, Error };
enum class Verdict { NoKnownBlocker, Unknown, Degraded, Blocked };

Severity severityOf(Effect effect);
llvm::StringRef nameOf(Severity severity);
llvm::StringRef nameOf(Verdict verdict);

/// The line of the user's program that a part of a model was exported from.
struct SourceLine {
  std::string path;
  unsigned line = 0;
  std::string text;
};

/// Where a finding is in a source file. Columns count bytes, from 1, as Clang's do.
struct Location {
  /// The checked file, or a header that it includes.
  std::string path;
  unsigned line = 0;
  unsigned column = 0;
  /// How many bytes of the line to underline.
  unsigned length = 0;
  std::string text;
  /// In a notebook, from 1. The line and the column then count within that cell.
  unsigned cell = 0;
  /// The line's own bytes, if `text` was decoded from another encoding.
  std::string undecoded;
};

/// One link in the chain from a cause to its effect.
struct ChainLink {
  std::string role;
  std::string text;
  /// In source code, the place that it speaks of.
  std::optional<Location> location;
};

/// What a fault does on one target.
struct Impact {
  std::string target;
  Behaviour behaviour;
};

struct Finding {
  std::string rule;
  Severity severity = Severity::Error;
  std::string message;
  std::optional<Location> location;
  std::string op;
  std::vector<std::string> nodes;
  /// The id of the free dimension that the finding is about.
  std::string dimension;
  /// In a model, what a baseline knows it by, such as `axis 2 of x`, where `stablePlacesOf` would
  /// give the same for another fault.
  std::vector<std::string> places;
  /// In source code, the same: one for each time that the fault is on this line.
  std::vector<FaultSite> sites;
  /// What it is about, if that is the whole model and not its nodes: a type, say.
  std::string subject;
  std::optional<size_t> affected;
  std::optional<SourceLine> source;
  std::string module;
  std::vector<ChainLink> chain;
  std::optional<Partition> partition;
  /// The one cause whose removal helps the partition most, and what that leaves.
  std::optional<std::pair<std::string, Partition>> rejoined;
  std::vector<Impact> impacts;
  std::vector<std::string> notes;
  std::string help;
  /// Safe or unsafe edits, or the reason why there are none.
  Fix fix;
  /// Arguments that settle the finding.
  std::vector<std::string> arguments;
  /// Whether those hold a placeholder, so that they do not run as they are.
  bool needsValues = false;
};

using Verdicts = std::vector<std::pair<std::string, Verdict>>;

struct Advice;
struct Suppression;

struct FileReport {
  std::string path;
  /// Why the file was not checked; empty if it was.
  std::string error;
  Verdicts verdicts;
  std::vector<Finding> findings;
  /// Findings of rules that were switched off. They still count towards the verdicts.
  size_t hidden = 0;
  /// Findings that the settings or a comment suppress, that a baseline holds, and that the revision
  /// of `--since` had too.
  size_t suppressed = 0;
  size_t known = 0;
  size_t earlier = 0;
  /// Of a model, a hash of what it is made of, by which a baseline knows it under another name.
  uint16_t signature = 0;
  /// Of a source file, `hashOfName` for each function and class, with those of its headers.
  std::vector<uint32_t> functions;
  std::vector<const Suppression *> usedSuppressions;
  /// The real paths of the user's files that a source file includes.
  std::vector<std::string> headers;
  /// The pins that applied to this file, as the user wrote them.
  std::vector<std::string> pins;
  /// Where the error is, from 1; 0 if it has no place.
  unsigned errorLine = 0;
  /// For a model: the `fix` command behind its safe fixes, and that behind its unsafe ones.
  std::map<Safety, std::string> fixCommands;
  /// For a model whose sizes are fixed, if the command or the format asks for it.
  std::shared_ptr<const Advice> advice;
};

/// The file that a finding is in, which for a source file may be a header.
inline const std::string &pathOf(const FileReport &file, const Finding &finding) {
  return finding.location ? finding.location->path : file.path;
}

/// Where a finding is, in terms that survive moved lines and a new export: one for each node, and
/// at least one. Baselines store these, so they must not change.
std::vector<std::string> stablePlacesOf(const Finding &finding);
/// The same for a baseline of format 2, which tells more faults apart.
std::vector<std::string> exactPlacesOf(const Finding &finding);
/// The operator, and the node's name without the numbers that a new export would change.
std::string nodePlace(llvm::StringRef op, llvm::StringRef name);
/// Those of source code, or one for each of `exactPlacesOf`.
std::vector<FaultSite> sitesOf(const FileReport &file, const Finding &finding);

/// The verdicts on the same targets, if only these findings are left.
Verdicts verdictsFrom(Verdicts verdicts, llvm::ArrayRef<Finding> findings);

/// Gives each fix of a model its command. One that grows with the model goes only to the first of
/// the gravest findings, so call this once no more findings will be taken out.
void handOutFixCommands(FileReport &file);

/// Makes each verdict of `total` at least as bad as that of the same target in `more`.
void addVerdicts(Verdicts &total, const Verdicts &more);

/// Turns a fault into findings: one for each group of targets that agree on its severity.
class Reporter {
public:
  Reporter(llvm::ArrayRef<Target> targets, FileReport &file);

  llvm::ArrayRef<Target> targets() const { return allTargets; }
  void report(const Finding &finding, llvm::function_ref<Behaviour(const Target &)> behaviourOn);
  void report(const Finding &finding, Situation situation);
  /// Whether there are more findings than anyone reads, so that costly detail can be left out.
  bool isFlooded() const { return file.findings.size() > 500; }

private:
  llvm::ArrayRef<Target> allTargets;
  FileReport &file;
};

} // namespace tidy
