#include "driver/Since.h"

#include "driver/Console.h"
#include "driver/SourceRun.h"
#include "driver/graph/Formats.h"
#include "driver/graph/ModelRun.h"
#include "lint/support/Files.h"
#include "lint/support/Text.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FileUtilities.h"
#include "llvm/Support/Path.h"

namespace tidy {
namespace {

bool isSourceCode(const std::string &path) { return isCompiled(path) || python::isPython(path); }

/// Puts a file that has been deleted back into the projects that it lay in.
void restore(const Input &deleted, std::vector<Surroundings> &projects) {
  const std::string path = realPath(deleted.path);
  bool isPlaced = false;
  for (Surroundings &project : projects)
    if (liesIn(path, project.root)) {
      project.files.push_back(path);
      if (!std::exchange(isPlaced, true))
        project.inputs.emplace_back(&deleted, path);
    }
}

} // namespace

llvm::Expected<Since> Since::open(Options &options) {
  const std::string first = realPath(options.givenPaths().front());
  const std::string folder =
      llvm::sys::fs::is_directory(first) ? first : llvm::sys::path::parent_path(first).str();
  const bool isHook = options.forcesExclude && folder != first;
  llvm::Expected<Revision> revision =
      Revision::open(isHook || !llvm::sys::fs::exists(folder) ? "." : folder, *options.since);
  if (!revision)
    return revision.takeError();
  if (!revision->isAncestor)
    printNote(
        options,
        fmt::format(
            "git cannot find where HEAD parted from {0}, as in a shallow clone, so what {0} has "
            "fixed since then counts as new here; `git fetch --unshallow` gets the history",
            *options.since));
  Since since(std::move(*revision), options);
  for (const std::string &path : options.givenPaths())
    if (!liesIn(realPath(path), since.revision.top) &&
        !liesIn(absolutePath(path), since.revision.top))
      return makeError("`--since` compares one repository, and {} is outside it", path);
  if (isHook) {
    since.committed.emplace();
    for (std::string &path : options.paths)
      since.committed->insert(realPath(path));
    options.paths.insert(options.paths.begin(), ".");
  }
  return since;
}

/// A file that lies about, and is no part of the commit, must not block it.
bool Since::isAdded(const std::string &path) const {
  return !revision.has(path) && (!committed || committed->contains(path));
}

bool Since::isAsItWas(const std::string &model) const {
  return !isAdded(model) && llvm::none_of(std::array{"", ".data", "_data"}, [&](const char *end) {
    return revision.changed.contains(model + end);
  });
}

std::vector<FileReport> Since::checkEarlierSources(llvm::ArrayRef<Input> inputs) const {
  std::vector<std::string> paths;
  llvm::copy_if(revision.changed, std::back_inserter(paths), isSourceCode);
  llvm::Expected<std::vector<std::string>> texts = revision.read(paths);
  if (!texts) {
    printNote(*options, llvm::toString(texts.takeError()) + ", so all findings count as new");
    return {};
  }
  Overlay overlay;
  for (auto [path, text] : llvm::zip(paths, *texts))
    overlay[path] = std::move(text);

  std::vector<Input> present;
  std::vector<Input> deleted;
  for (const Input &input : inputs)
    if (input.isSource())
      (isGone(input.path) && revision.has(realPath(input.path)) ? deleted : present)
          .push_back(input);
  std::vector<Surroundings> projects = findSurroundings(present, options->givenPaths(), *options);
  for (Surroundings &project : projects) {
    std::erase_if(project.files, [&](const std::string &path) { return isAdded(path); });
    std::erase_if(project.inputs, [&](const auto &input) { return isAdded(input.second); });
  }
  for (const Input &input : deleted)
    restore(input, projects);
  return SourceRun(std::move(projects), std::move(overlay), *options).reports();
}

FileReport Since::checkEarlierModel(const Input &model) const {
  const std::string path = realPath(model.path);
  llvm::SmallString<128> copy;
  llvm::Expected<std::vector<std::string>> bytes = revision.read(path);
  if (!bytes)
    return {model.path, llvm::toString(bytes.takeError())};
  if (const std::error_code error = llvm::sys::fs::createTemporaryFile(
          "tensor-tidy", llvm::sys::path::extension(path).substr(1), copy))
    return {model.path, error.message()};
  const llvm::FileRemover remover(copy);
  if (llvm::Error error = replaceFile(copy, std::exchange(bytes->front(), "")))
    return {model.path, llvm::toString(std::move(error))};
  Options quiet = *options;
  quiet.format = "text";
  quiet.modelFile = copy.str();
  return checkModels(model, quiet).front();
}

llvm::DenseSet<const Finding *>
Since::earlierFindings(llvm::ArrayRef<Input> asked, const Report &report,
                       const llvm::DenseSet<const Finding *> &known) {
  // Code may have come from any file that has changed.
  std::vector<std::string> changed;
  llvm::copy_if(revision.changed, std::back_inserter(changed), [](const std::string &path) {
    return hasModelExtension(path) || isSourceCode(path);
  });
  std::vector<Input> inputs = asked;
  llvm::StringMap<const Input *> askedAt;
  for (const Input &input : asked)
    askedAt[realPath(input.path)] = &input;
  for (Input &input : quietInputsOf(changed, *options))
    if (!askedAt.contains(input.path))
      inputs.push_back(std::move(input));

  std::vector<FileReport> earlier = checkEarlierSources(inputs);
  for (const Input &input : inputs)
    if (input.kind == Input::Model && revision.changed.contains(realPath(input.path)))
      earlier.push_back(checkEarlierModel(input));
  std::vector<ReportedFile> files;
  for (const FileReport &file : report.files) {
    const Input &input = *askedAt.at(realPath(file.path));
    files.push_back({&file, input.configuration->targets});
    if (!input.isSource() && isAsItWas(realPath(file.path)))
      earlier.push_back(file);
  }

  Baseline baseline(revision.top + "/baseline");
  for (const FileReport &file : earlier) {
    const std::string path = realPath(file.path);
    if (!file.error.empty() && !revision.changed.contains(path))
      broken.insert(path);
    else if (!file.error.empty() && askedAt.contains(path))
      printNote(*options, fmt::format("all findings in {} count as new, since it cannot be checked "
                                      "as it was in {}: {}",
                                      file.path, *options->since, withDisplayedPaths(file.error)));
    for (const Finding &finding : file.findings) {
      if (finding.impacts.empty())
        baseline.record(file, finding, "");
      for (const Impact &impact : finding.impacts)
        baseline.record(file, finding, impact.target);
    }
  }
  std::erase_if(changed, isGone);
  const SideRun rest(std::move(changed), asked, *options, [](const Input &) { return true; });
  return rest.recognise(baseline, std::move(files), known).known;
}

std::vector<FileReport> Since::causedByCommit(const SideRun &rest, const Options &options,
                                              const llvm::DenseSet<const Finding *> &known) {
  auto isNews = [&](const Finding &finding) {
    return finding.severity != Severity::Note && !known.contains(&finding);
  };
  Report report;
  llvm::DenseSet<const Finding *> hidden;
  llvm::StringSet<> paths;
  for (const FileReport &file : rest.reports) {
    if (llvm::none_of(file.findings, isNews))
      continue;
    paths.insert(file.path);
    for (const auto &[copy, finding] :
         llvm::zip(report.files.emplace_back(file).findings, file.findings))
      if (!isNews(finding))
        hidden.insert(&copy);
  }
  if (paths.empty())
    return {};
  Options asked = options;
  asked.since = "HEAD";
  std::optional<Since> since = llvm::expectedToOptional(open(asked));
  if (!since)
    return {};
  asked.paths = options.paths;
  std::vector<Input> inputs;
  llvm::copy_if(rest.inputs, std::back_inserter(inputs),
                [&](const Input &input) { return paths.contains(input.path); });
  hidden.insert_range(since->earlierFindings(inputs, report, hidden));
  for (FileReport &file : report.files)
    hideFindings(file, hidden);
  std::erase_if(report.files, [&](const FileReport &file) {
    return file.findings.empty() || !since->revision.has(realPath(file.path));
  });
  return std::move(report.files);
}

void Since::excuseEarlierErrors(Report &report) const {
  const auto excused = std::ranges::stable_partition(report.files, [&](const FileReport &file) {
    return file.error.empty() || !broken.contains(realPath(file.path));
  });
  llvm::append_range(report.skipped, excused);
  report.files.erase(excused.begin(), excused.end());
}

} // namespace tidy
