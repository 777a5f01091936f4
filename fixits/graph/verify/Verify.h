// Runs a rewritten model beside its original in ONNX Runtime.
#pragma once

#include "fixits/graph/PendingFile.h"
#include "fixits/graph/Rewrite.h"
#include "fixits/graph/verify/Magnitudes.h"
#include "onnx_import/ModelFile.h"

namespace tidy {

struct VerifyOptions {
  Arrays sample;
  /// As in `compare`. By default it follows from the model's types.
  std::optional<double> tolerance;
  /// Leaves out the runs with NaN and infinities, for a rewrite that was allowed to differ on them.
  bool keepsDataFinite = false;
  /// Also finds how large the result's tensors get on the sample.
  bool measuresMagnitudes = false;
};

struct Verification {
  /// Set unless the two were shown to be equal.
  std::optional<Refusal> failure;
  /// Whether the failure is the result's: it differs, or does not run where the original does.
  bool isFaulty = false;
  /// The largest for each output.
  std::map<std::string, double> errors;
  /// The real sizes of each run, as in "seq=7".
  std::vector<std::string> runs;
  std::vector<std::string> notExercised;
  /// If they were asked for and could be had.
  std::optional<Magnitudes> magnitudes;
};

/// A model and its analysis.
struct Analysed {
  static llvm::Expected<Analysed> open(const std::string &path, Pins pins, Rigour rigour);

  std::string path;
  Pins pins;
  std::unique_ptr<ModelFile> file;
  std::unique_ptr<ShapeAnalysis> analysis;
};

/// An error means that the sample is wrong, or that a scratch file could not be written. With a
/// `tail`, the result is the two together.
llvm::Expected<Verification> verify(const Analysed &original, const Analysed &rewritten,
                                    const VerifyOptions &options, PendingFile &scratch,
                                    const Analysed *tail = nullptr);

} // namespace tidy
