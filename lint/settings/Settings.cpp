#include "lint/settings/Settings.h"

#include "lint/findings/Rule.h"
#include "lint/support/Files.h"
#include "lint/targets/Encoding.h"

#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/xxhash.h"

#include <mutex>

namespace tidy {

void Settings::apply(const Settings &more) {
  if (!more.targets.empty())
    targets = more.targets;
  // As in Ruff, a selection starts afresh.
  if (!more.select.empty()) {
    select = more.select;
    ignore.clear();
  }
  llvm::append_range(ignore, more.ignore);
  padLength = more.padLength > 0 ? more.padLength : padLength;
  for (auto [own, added] : llvm::zip(pins, more.pins))
    for (const auto &[name, value] : added)
      own[name] = value;
}

std::string SettingsFile::findFor(llvm::StringRef path) {
  return findAbove(path, settingsFileName);
}

std::vector<size_t> SettingsFile::overridesFor(llvm::StringRef file) const {
  std::vector<size_t> indices;
  for (size_t index = 0; index < overrides.size(); ++index)
    if (overrides[index].first.covers(absolutePath(file)))
      indices.push_back(index);
  return indices;
}

Settings SettingsFile::settingsFor(llvm::StringRef file) const {
  Settings settings = base;
  for (size_t index : overridesFor(file))
    settings.apply(overrides[index].second);
  return settings;
}

llvm::Expected<Configuration> Configuration::of(const Settings &settings, const Lexicon *lexicon) {
  Configuration result{settings};
  if (llvm::Error error = loadTargets(settings.targets, lexicon).moveInto(result.targets))
    return error;
  if (llvm::Error error = selectRules(settings.select, settings.ignore).moveInto(result.rules))
    return error;
  return result;
}

uint64_t Configuration::digest() const {
  static std::mutex lock;
  const std::scoped_lock guard(lock);
  if (knownDigest != 0)
    return knownDigest;
  std::string all = Archive::write(std::pair(settings.roots, settings.notRoots)) +
                    Archive::write(settings.padLength);
  for (const Target &named : targets)
    for (const Target *target : named.meanings()) {
      all += target->name + Archive::write(target->chip) + Archive::write(*target->stack) +
             Archive::write(std::pair(target->alternatives.size(), target->isNamedInFull));
      for (const Layer &layer : target->stack->layers)
        all += Archive::write(layer.table->lists);
    }
  return knownDigest = llvm::xxh3_64bits(all);
}

void Configuration::hideOtherRules(FileReport &report) const {
  report.hidden +=
      std::erase_if(report.findings, [&](const Finding &f) { return !rules.contains(f.rule); });
}

bool Suppression::appliesTo(llvm::StringRef model) const {
  return !paths || paths->covers(absolutePath(model));
}

void applySuppressions(llvm::ArrayRef<Suppression> suppressions, FileReport &model) {
  const size_t before = model.findings.size();
  for (const Suppression &suppression : suppressions) {
    if (!suppression.appliesTo(model.path))
      continue;
    std::vector<llvm::GlobPattern> patterns;
    patterns.reserve(suppression.nodes.size());
    for (const std::string &text : suppression.nodes)
      patterns.push_back(llvm::cantFail(llvm::GlobPattern::create(text)));
    std::erase_if(model.findings, [&](Finding &finding) {
      if (!suppression.rules.contains(finding.rule) ||
          std::erase_if(finding.nodes, [&](const std::string &node) {
            return llvm::any_of(patterns, [&](const auto &pattern) { return pattern.match(node); });
          }) == 0)
        return false;
      model.usedSuppressions.push_back(&suppression);
      return finding.nodes.empty();
    });
  }
  model.suppressed += before - model.findings.size();
  if (model.suppressed > 0)
    model.verdicts = verdictsFrom(model.verdicts, model.findings);
}

} // namespace tidy
