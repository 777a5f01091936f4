#include "driver/Workspace.h"

#include "driver/ProjectRun.h"
#include "lint/findings/Rule.h"
#include "lint/support/Files.h"
#include "lint/support/Threads.h"

namespace tidy {

void Workspace::give(const File &file) {
  inParallel(1, source::stackBytes, [&](size_t) {
    file.loaded->project.set(file.realPath, {.bytes = file.text, .provider = file.provider});
  });
  file.loaded->isSolved = false;
}

bool Workspace::configure(llvm::StringRef path, File &file) const {
  file.error = llvm::toString(configurationFor(path, options).moveInto(file.configuration));
  return file.error.empty() && !file.configuration->file->excluded.covers(path);
}

void Workspace::edit(llvm::StringRef path, std::string text, python::Provider provider) {
  const auto entry = files.try_emplace(path.str()).first;
  File &file = entry->second;
  // Outside a project, a new import brings other files in.
  isStale |= namesImportedBy(file.text) != namesImportedBy(text) && markedRootOf(path).empty();
  file.text = std::move(text);
  file.provider = provider;
  // An editor need not say that the settings have changed.
  const uint64_t digest = file.loaded ? file.configuration->digest() : 0;
  isStale |= configure(entry->first, file) ? !file.loaded || file.configuration->digest() != digest
                                           : file.loaded != nullptr;
  if (!isStale && file.loaded)
    give(file);
}

void Workspace::close(llvm::StringRef path) {
  files.erase(path.str());
  isStale = true;
}

void Workspace::load() {
  std::vector<Input> inputs;
  Overlay edited;
  for (auto &[path, file] : files) {
    file.loaded = nullptr;
    if (!configure(path, file))
      continue;
    inputs.push_back({path, Input::OptionalSource, file.configuration});
    edited[realPath(path)] = file.text;
  }
  auto earlier = std::exchange(projects, {});
  for (const Surroundings &around : findSurroundings(inputs, /*given=*/{}, options, edited)) {
    std::pair key(around.root, std::set<uint64_t>());
    std::vector<const Configuration *> configurations;
    for (const Input *input : llvm::make_first_range(around.inputs)) {
      configurations.push_back(input->configuration.get());
      key.second.insert(input->configuration->digest());
    }
    std::unique_ptr<Loaded> &loaded = projects[key] = std::move(earlier[key]);
    if (!loaded)
      loaded = std::make_unique<Loaded>(around.root, configurations, !options.skipsCache);
    loaded->open.clear();
    for (const auto &[input, realPath] : around.inputs) {
      File &file = files.at(input->path);
      file.realPath = loaded->open.emplace_back(realPath);
      file.loaded = loaded.get();
      give(file);
    }
    std::vector<std::string> paths;
    llvm::copy_if(around.files, std::back_inserter(paths), [&](const std::string &path) {
      return python::isPython(path) && !llvm::is_contained(loaded->open, path);
    });
    inParallel(paths.size(), source::stackBytes,
               [&](size_t index) { loaded->project.set(paths[index], readPython(paths[index])); });
    llvm::append_range(paths, loaded->open);
    loaded->project.keepOnly(paths);
    loaded->project.solve(loaded->open);
    loaded->isSolved = true;
    // Saving takes longer than an answer may, so only what the first look has learnt is kept.
    if (!std::exchange(loaded->isSaved, true))
      loaded->project.save();
  }
}

llvm::Expected<const Baseline *> Workspace::baselineOf(const File &file) {
  const std::string &path = file.configuration->file->baseline;
  if (path.empty())
    return nullptr;
  auto &[stamp, baseline] = baselines.try_emplace(path, "", Baseline(path)).first->second;
  if (const std::string now = stampOf(path); now != stamp) {
    if (llvm::Error error = Baseline::read(path).moveInto(baseline))
      return error;
    stamp = now;
  }
  return &baseline;
}

FileReport Workspace::reportOn(llvm::StringRef path) {
  if (std::exchange(isStale, false))
    load();
  const File &file = files.find(path)->second;
  FileReport report{.error = file.error};
  if (!file.loaded)
    return report;
  llvm::Expected<const Baseline *> baseline = baselineOf(file);
  if (!baseline)
    return {.error = llvm::toString(baseline.takeError())};
  if (!std::exchange(file.loaded->isSolved, true))
    file.loaded->project.solve(file.loaded->open);
  inParallel(1, source::stackBytes, [&](size_t) {
    report = file.loaded->project.reportOn(file.realPath, *file.configuration, /*isOptional=*/true)
                 .value_or(FileReport());
    file.configuration->hideOtherRules(report);
    if (*baseline && !report.findings.empty())
      file.loaded->project.hideKnownFindings(report, **baseline, *file.configuration,
                                             file.loaded->open);
  });
  return report;
}

Fix Workspace::suppressionOf(llvm::StringRef path, const Finding &finding) const {
  Finding suppressed{.rule = finding.rule, .location = finding.location};
  if (const File &file = files.find(path)->second; file.loaded && finding.rule != unusedSuppression)
    file.loaded->project.offerSuppressions(suppressed);
  return suppressed.fix;
}

} // namespace tidy
