// The end of a model that its targets cannot run, as a model of its own for the host.
#pragma once

#include "fixits/graph/Refusal.h"
#include "onnx_import/ModelFile.h"

namespace tidy {

/// What went to the host, and what that costs.
struct TailSummary {
  struct Crossing {
    std::string name;
    /// As in "float32[8, 4]".
    std::string type;
    /// A size that is no number counts as 1.
    double bytes = 0;
  };

  /// The nodes from which the rest follows, each with why it is not on the chip.
  std::vector<Refusal> causes;
  /// By label, in the order of the original: all that work on data, and the matrix products,
  /// convolutions and recurrent layers among them.
  std::vector<std::string> nodes, heavyNodes;
  /// The outputs of the chip's model that the tail reads.
  std::vector<Crossing> crossings;
  /// The original's outputs that the tail gives.
  std::vector<std::string> outputs;
  /// Of the original's operations, from 0 to 1, with each size at its bound.
  double share = 0;
  /// False if a size is unknown or has no bound, and `share` then means nothing.
  bool isShareExact = true;
  bool areBytesExact = true;

  double crossingBytes() const {
    double total = 0;
    for (const Crossing &crossing : crossings)
      total += crossing.bytes;
    return total;
  }
};

struct HostTail : TailSummary {
  /// In memory, with its weights still in the original's files.
  ModelFile file;
};

} // namespace tidy
