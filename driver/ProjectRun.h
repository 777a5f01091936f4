// Reads the files of one project, and reports on those that were asked about.
#pragma once

#include "driver/Surroundings.h"
#include "driver/source/Project.h"
#include "driver/source/SourceJob.h"
#include "fixits/source/move/Share.h"

namespace tidy {

struct CheckedFile {
  const Input *input;
  /// A real path, as are those in the report.
  std::string path;
  FileReport report;
  /// A hash of the file and of each of the user's headers, as they were read.
  std::map<std::string, uint64_t> files;
  /// What had to be guessed, for standard error.
  std::string remark;
  std::vector<RootPlace> roots;
  /// The findings that comments suppress.
  std::vector<Finding> silenced;
};

class ProjectRun {
public:
  ProjectRun(Surroundings surroundings, const Options &options);

  /// One for each input that is not passed over.
  std::vector<CheckedFile> check(const Overlay &overlay);
  /// For these files, as the last check saw them.
  std::vector<source::SharedFunction> share(llvm::ArrayRef<std::string> paths) const;
  /// For findings in one file, as the last check saw it.
  void offerSuppressions(llvm::MutableArrayRef<Finding> findings) const {
    project.offerSuppressions(findings);
  }
  void dropFittingPatterns(std::vector<std::string> &patterns) const {
    project.dropFittingPatterns(patterns);
  }
  /// Takes in a file that a fix creates, and that the overlay has.
  void add(const std::string &path) { surroundings.files.push_back(path); }
  void save() { project.save(); }

private:
  void lowerCxx(const Overlay &overlay);
  /// The units that include a header.
  std::vector<std::string> includersOf(const std::string &header) const;
  std::optional<CheckedFile> reportOn(const Input &input, const std::string &path);

  Surroundings surroundings;
  const Options &options;
  Project project;
  /// Without their units, which the project has.
  std::map<std::string, SourceResult> results;
};

/// As it is on disk, or why it cannot be read.
SourceFile readPython(const std::string &path);

} // namespace tidy
