// The rules for graphs. Each is in the file of its name, and has a page in docs/rules.
#pragma once

#include "lint/findings/Finding.h"

namespace tidy {

class ShapeAnalysis;
class SupportAnalysis;
struct Magnitudes;
struct ModelWorkload;

/// The rules about what a stack does with the graph.
void checkGraph(const ShapeAnalysis &analysis, Reporter &reporter);
/// Those that weigh the model against a chip's figures.
void checkWorkload(const ShapeAnalysis &analysis, Reporter &reporter);

void checkInvalidModel(const ShapeAnalysis &analysis, Reporter &reporter);
void checkUnsupportedFile(const ShapeAnalysis &analysis, Reporter &reporter);
void checkBakedSize(const ShapeAnalysis &analysis, Reporter &reporter);
void checkDynamicShape(const ShapeAnalysis &analysis, Reporter &reporter);
void checkDataDependentShape(const ShapeAnalysis &analysis, Reporter &reporter);
void checkDataDependentControlFlow(const ShapeAnalysis &analysis, Reporter &reporter);
void checkHostSync(const ShapeAnalysis &analysis, Reporter &reporter);
void checkUnknownShape(const ShapeAnalysis &analysis, Reporter &reporter);
/// Also reports, as `unsupported-dtype`, the limits on the types of one operator.
void checkUnsupportedOp(const ShapeAnalysis &analysis, const SupportAnalysis &support,
                        Reporter &reporter);
void checkUnsupportedDType(const ShapeAnalysis &analysis, Reporter &reporter);
void checkConstantOverflow(const ShapeAnalysis &analysis, Reporter &reporter);
void checkSplitGraph(const ShapeAnalysis &analysis, const SupportAnalysis &support,
                     Reporter &reporter);

/// Needs a run of the model, which is worth making only for a target that `computesInFloat16`.
void checkValueOverflow(const ShapeAnalysis &analysis, const Magnitudes &measured,
                        Reporter &reporter);
bool computesInFloat16(const Target &target);

void checkExceedsMemory(const ShapeAnalysis &analysis, const ModelWorkload &workload,
                        Reporter &reporter);
void checkWastedTiles(const ShapeAnalysis &analysis, const ModelWorkload &workload,
                      Reporter &reporter);
void checkSlowDType(const ShapeAnalysis &analysis, const ModelWorkload &workload,
                    Reporter &reporter);

} // namespace tidy
