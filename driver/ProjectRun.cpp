#include "driver/ProjectRun.h"

#include "driver/Includes.h"
#include "driver/Progress.h"
#include "driver/source/CxxUnits.h"
#include "lint/support/Files.h"
#include "lint/support/Threads.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <fstream>

namespace tidy {
namespace {

/// Empty if it can be.
std::string whyUnreadable(const std::string &path) {
  llvm::sys::fs::file_status status;
  if (const std::error_code code = llvm::sys::fs::status(path, status))
    return code.message();
  if (!llvm::sys::fs::is_regular_file(status))
    return "it is no regular file";
  const llvm::StringRef dialect = uncheckedDialectOf(path);
  return dialect.empty()
             ? ""
             : dialect.str() + " sources are not checked; leave the file out, or name its folder";
}

} // namespace

SourceFile readPython(const std::string &path) {
  if (std::string error = whyUnreadable(path); !error.empty())
    return {.error = std::move(error)};
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  std::string bytes(std::max<std::streamoff>(file.tellg(), 0), '\0');
  if (!file.seekg(0).read(bytes.data(), bytes.size()))
    return {.error = llvm::errnoAsErrorCode().message()};
  return {.bytes = std::move(bytes)};
}

ProjectRun::ProjectRun(Surroundings around, const Options &options)
    : surroundings(std::move(around)), options(options),
      project(
          surroundings.root,
          llvm::map_to_vector(surroundings.inputs,
                              [](const auto &input) { return input.first->configuration.get(); }),
          !options.skipsCache) {}

std::vector<std::string> ProjectRun::includersOf(const std::string &header) const {
  std::vector<std::string> units;
  for (const auto &[path, result] : results)
    if (!isCxxHeader(path) && result.error.empty() && result.files.contains(header))
      units.push_back(path);
  return units;
}

void ProjectRun::lowerCxx(const Overlay &overlay) {
  CxxUnits units{ProjectCache(options.skipsCache ? "" : surroundings.root)};
  struct Pending {
    std::string path;
    std::string spelling;
    bool isOptional;
  };
  std::vector<Pending> pending;
  auto add = [&](Pending file) {
    if (results.try_emplace(file.path).second)
      pending.push_back(std::move(file));
  };
  auto run = [&] {
    Progress progress(pending.size());
    inParallel(pending.size(), source::stackBytes, [&](size_t index) {
      const auto &[path, spelling, isOptional] = pending[index];
      progress.start("checking " + displayedPath(path));
      SourceResult &result =
          results.at(path) = {.error = overlay.contains(path) ? "" : whyUnreadable(spelling)};
      if (result.error.empty())
        result = units.lower({spelling, options.compilerFlags, options.buildPath, isOptional,
                              !options.skipsCache, overlay});
      if (!result.isSkipped)
        project.set(path, {source::Language::Cxx, std::exchange(result.unit, ""), result.error});
    });
    pending.clear();
  };
  auto named = llvm::make_filter_range(
      surroundings.inputs, [](const auto &input) { return !python::isPython(input.first->path); });
  results.clear();
  if (named.empty())
    return;
  for (const auto &[input, path] : named)
    if (!isCxxHeader(input->path))
      add({path, input->path, input->kind == Input::OptionalSource});
  run();

  // The rest of the program is what a database lists, and what shares a header with these files.
  std::vector<std::string> headers;
  llvm::copy(llvm::make_second_range(named), std::back_inserter(headers));
  for (const SourceResult &result : llvm::make_second_range(results))
    llvm::copy(llvm::make_first_range(result.files), std::back_inserter(headers));
  const Includes includes(surroundings.files);
  const llvm::StringSet<> users = includes.usersOfTorch();
  const llvm::StringSet<> related = includes.usersOf(headers);
  // A source that defines what one of the headers declares may hold the loop, with no use of torch.
  llvm::StringSet<> stems;
  for (const std::string &header : headers)
    stems.insert(llvm::sys::path::stem(header));
  for (const std::string &file : surroundings.files)
    if (isCxxSource(file) &&
        (users.contains(file) ||
         (related.contains(file) && stems.contains(llvm::sys::path::stem(file))))) {
      const bool hasDatabase = !options.compilerFlags && (!options.buildPath.empty() ||
                                                          !findCompilationDatabase(file).empty());
      if (hasDatabase || related.contains(file))
        add({file, file, hasDatabase});
    }
  run();

  for (const auto &[input, path] : named)
    if (isCxxHeader(input->path) && includersOf(path).empty())
      add({path, input->path, false});
  run();
  std::erase_if(results, [](const auto &entry) { return entry.second.isSkipped; });
}

std::optional<CheckedFile> ProjectRun::reportOn(const Input &input, const std::string &path) {
  CheckedFile file{&input, path};
  const bool isPython = python::isPython(input.path);
  const bool isItsOwn = isPython || results.contains(path);
  const std::vector<std::string> units = isItsOwn ? std::vector{path} : includersOf(path);
  // A header that was found, and not named, is reported with the sources that were found too.
  if (units.empty() || (!isItsOwn && input.kind == Input::HeaderIfUnseen &&
                        llvm::all_of(units, [&](const std::string &unit) {
                          return llvm::is_contained(llvm::make_second_range(surroundings.inputs),
                                                    unit);
                        })))
    return std::nullopt;
  for (const std::string &unit : units) {
    std::optional<FileReport> report = project.reportOn(
        unit, *input.configuration, input.kind == Input::OptionalSource, &file.silenced);
    if (!report)
      return std::nullopt;
    if (isItsOwn) {
      file.report = std::move(*report);
    } else {
      llvm::copy_if(report->findings, std::back_inserter(file.report.findings),
                    [&](const Finding &finding) { return finding.location->path == path; });
      std::erase_if(file.silenced,
                    [&](const Finding &each) { return each.location->path != path; });
      file.report.verdicts = verdictsFrom(report->verdicts, file.report.findings);
      llvm::append_range(file.report.functions, report->functions);
    }
    if (options.showsRoots && file.report.error.empty())
      llvm::append_range(file.roots, project.rootsIn(unit));
    if (isPython) {
      file.files[path] = project.hashOf(path);
      continue;
    }
    const SourceResult &result = results.at(unit);
    file.remark = result.remark;
    file.files = isItsOwn ? result.files : decltype(file.files){*result.files.find(path)};
  }
  return file;
}

std::vector<source::SharedFunction> ProjectRun::share(llvm::ArrayRef<std::string> paths) const {
  std::vector<source::SharedFunction> shared;
  inParallel(1, source::stackBytes,
             [&](size_t) { shared = shareDeviceFunction(project.linked(), paths); });
  return shared;
}

std::vector<CheckedFile> ProjectRun::check(const Overlay &overlay) {
  lowerCxx(overlay);
  std::vector<std::string> wanted;
  llvm::copy(llvm::make_first_range(results), std::back_inserter(wanted));
  std::set<std::string> scripts;
  for (const auto &[input, path] : surroundings.inputs)
    if (python::isPython(input->path) && scripts.insert(path).second)
      wanted.push_back(path);
  if (!scripts.empty())
    llvm::copy_if(surroundings.files, std::inserter(scripts, scripts.end()), python::isPython);
  std::vector<std::string> paths(scripts.begin(), scripts.end());

  Progress progress;
  progress.start("checking " + displayedPath(surroundings.root));
  inParallel(paths.size(), source::stackBytes, [&](size_t index) {
    const auto fixed = overlay.find(paths[index]);
    project.set(paths[index], fixed == overlay.end() ? readPython(paths[index])
                                                     : SourceFile{.bytes = fixed->second});
  });
  llvm::copy(llvm::make_first_range(results), std::back_inserter(paths));
  project.keepOnly(paths);
  project.solve(wanted);

  std::vector<std::optional<CheckedFile>> reports(surroundings.inputs.size());
  inParallel(reports.size(), source::stackBytes, [&](size_t index) {
    reports[index] = reportOn(*surroundings.inputs[index].first, surroundings.inputs[index].second);
  });
  std::vector<CheckedFile> checked;
  for (std::optional<CheckedFile> &file : reports)
    if (file)
      checked.push_back(std::move(*file));
  return checked;
}

} // namespace tidy
