#include "lint/findings/Finding.h"

#include "lint/support/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

namespace tidy {
namespace {

Verdict verdictOf(Effect effect) {
  if (effect == Effect::Refuses)
    return Verdict::Blocked;
  if (effect == Effect::Unknown)
    return Verdict::Unknown;
  return effect <= Effect::Advises ? Verdict::NoKnownBlocker : Verdict::Degraded;
}

/// Exporters number nodes and dimensions as they go: `NonZero_12`, `layers.3`, `s77`.
std::string withoutNumbers(llvm::StringRef name) {
  std::string result;
  for (char c : name) {
    if (llvm::isDigit(c))
      result.erase(result.find_last_not_of('_') + 1);
    else
      result += c;
  }
  return validUtf8(result);
}

} // namespace

Severity severityOf(Effect effect) {
  if (effect == Effect::Refuses)
    return Severity::Error;
  return effect == Effect::Advises ? Severity::Note : Severity::Warning;
}

std::string nodePlace(llvm::StringRef op, llvm::StringRef name) {
  // `head1` and `layers.3` are the model's own names, but `relu_2` counts a module's calls.
  llvm::SmallVector<llvm::StringRef> parts;
  name.split(parts, '/');
  std::string place = op.str() + " ";
  for (llvm::StringRef module : llvm::drop_end(parts)) {
    const llvm::StringRef stem = module.rtrim("0123456789");
    place += (stem.ends_with("_") ? stem.drop_back() : module).str() + "/";
  }
  return validUtf8(place) + withoutNumbers(parts.back());
}

std::vector<std::string> stablePlacesOf(const Finding &finding) {
  if (const std::optional<Location> &at = finding.location)
    return {wordsOf(at->undecoded.empty() ? at->text : at->undecoded)};
  if (!finding.subject.empty() || finding.nodes.empty())
    return {finding.subject + withoutNumbers(finding.dimension)};
  std::vector<std::string> places;
  places.reserve(finding.nodes.size());
  for (const std::string &node : finding.nodes)
    places.push_back(validUtf8(finding.op) + " " + withoutNumbers(node));
  return places;
}

std::vector<std::string> exactPlacesOf(const Finding &finding) {
  if (!finding.sites.empty())
    return {finding.sites.front().place};
  if (!finding.places.empty())
    return finding.places;
  if (finding.location || !finding.subject.empty() || finding.nodes.empty())
    return stablePlacesOf(finding);
  std::vector<std::string> places(finding.nodes.size());
  llvm::transform(finding.nodes, places.begin(),
                  [&](const std::string &node) { return nodePlace(finding.op, node); });
  return places;
}

std::vector<FaultSite> sitesOf(const FileReport &file, const Finding &finding) {
  std::vector<FaultSite> sites = finding.sites;
  if (sites.empty())
    for (const std::string &place : exactPlacesOf(finding))
      sites.push_back({.place = validUtf8(place), .context = {file.signature}});
  return sites;
}

Verdicts verdictsFrom(Verdicts verdicts, llvm::ArrayRef<Finding> findings) {
  for (Verdict &verdict : llvm::make_second_range(verdicts))
    verdict = Verdict::NoKnownBlocker;
  for (const Finding &finding : findings)
    for (const Impact &impact : finding.impacts)
      addVerdicts(verdicts, {{impact.target, verdictOf(impact.behaviour.effect)}});
  return verdicts;
}

void handOutFixCommands(FileReport &file) {
  constexpr size_t maxRepeatedLength = 1000;
  for (const auto &[safety, command] : file.fixCommands) {
    Finding *gravest = nullptr;
    for (Finding &finding : file.findings)
      if (finding.fix.safety == safety && (!gravest || finding.severity > gravest->severity))
        gravest = &finding;
    for (Finding &finding : file.findings) {
      if (finding.fix.safety != safety)
        continue;
      if (&finding == gravest || command.size() <= maxRepeatedLength)
        finding.fix.command = command;
      else
        finding.fix.reason += "; the command is given once for this model";
    }
  }
}

llvm::StringRef nameOf(Severity severity) {
  constexpr std::array names = {"note", "warning", "error"};
  return names[static_cast<size_t>(severity)];
}

llvm::StringRef nameOf(Verdict verdict) {
  constexpr std::array names = {"no-known-blocker", "unknown", "degraded", "blocked"};
  return names[static_cast<size_t>(verdict)];
}

void addVerdicts(Verdicts &total, const Verdicts &more) {
  for (const auto &entry : more) {
    auto known =
        llvm::find_if(total, [&](const auto &other) { return other.first == entry.first; });
    if (known == total.end())
      total.push_back(entry);
    else
      known->second = std::max(known->second, entry.second);
  }
}

Reporter::Reporter(llvm::ArrayRef<Target> targets, FileReport &file)
    : allTargets(targets), file(file) {
  for (const Target &target : targets)
    file.verdicts.emplace_back(target.name, Verdict::NoKnownBlocker);
}

void Reporter::report(const Finding &finding,
                      llvm::function_ref<Behaviour(const Target &)> behaviourOn) {
  std::array<std::vector<Impact>, 3> bySeverity;
  for (auto [target, verdict] : llvm::zip(allTargets, llvm::make_second_range(file.verdicts))) {
    Behaviour behaviour = behaviourOn(target);
    if (behaviour.effect == Effect::Accepts)
      continue;
    verdict = std::max(verdict, verdictOf(behaviour.effect));
    bySeverity[static_cast<size_t>(severityOf(behaviour.effect))].push_back(
        {target.name, behaviour});
  }
  for (auto [severity, impacts] : llvm::enumerate(bySeverity)) {
    if (impacts.empty())
      continue;
    Finding &added = file.findings.emplace_back(finding);
    added.severity = static_cast<Severity>(severity);
    added.impacts = std::move(impacts);
  }
}

void Reporter::report(const Finding &finding, Situation situation) {
  report(finding, [&](const Target &target) { return target.stack->on(situation); });
}

} // namespace tidy
