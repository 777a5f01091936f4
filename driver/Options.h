// What the user asks of a run.
#pragma once

#include "passes/graph/Pins.h"
#include <optional>
#include <string>
#include <vector>

namespace tidy {

/// The options of `advise`, as they were written.
struct AdviseOptions {
  std::string parameters;
  std::string sparsity;
  std::string tokens;
  std::string batch;
  std::string qps;
  std::string maxLatency;
  std::string prompt;
  std::string generate;
  std::string precision;
  std::string cachePrecision;
  bool isTraining = false;
  std::string optimizer;
  std::vector<std::string> prices;
  std::string plan;
  std::string discount;
};

/// The options of `fix --context`, as they were written.
struct DecoderOptions {
  std::optional<std::string> context;
  std::optional<std::string> chunk;
  std::string cache = "whole";
  std::string logits = "all";
};

struct Options {
  std::vector<std::string> paths;
  std::vector<std::string> targets;
  std::vector<std::string> select;
  std::vector<std::string> ignore;
  std::string config;
  bool forcesExclude = false;
  std::string baseline;
  std::string baselineToWrite;
  /// The git revision whose findings are not reported.
  std::optional<std::string> since;
  Pins pins;
  std::vector<std::string> bounds;
  std::optional<std::string> hostTail;
  DecoderOptions decoder;
  std::string sample;
  std::string tolerance;
  bool skipsVerification = false;
  std::string buildPath;
  /// What follows `--`.
  std::optional<std::vector<std::string>> compilerFlags;
  bool fixes = false;
  bool allowsUnsafeFixes = false;
  bool showsDiff = false;
  bool writesSuppressions = false;
  bool skipsCache = false;
  bool showsRoots = false;
  AdviseOptions advise;
  std::string format = "text";
  /// For the Python module: JSON also holds the text report.
  bool addsText = false;
  /// For the Python module: the one model is in this file. Its path only names it, and so decides
  /// its settings and its entries in a baseline.
  std::string modelFile;
  std::string colour = "auto";
  std::string output = "-";
  /// The target or rule to explain, or empty to list them all; or the shell to complete in.
  std::string name;

  std::vector<std::string> givenPaths() const {
    return paths.empty() ? std::vector<std::string>{"."} : paths;
  }
  std::string fileOfModel(const std::string &path) const {
    return modelFile.empty() ? path : modelFile;
  }
  /// Whether a folder that is searched holds this absolute path.
  bool walks(llvm::StringRef path) const;
};

} // namespace tidy
