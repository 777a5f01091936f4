// Makes two models that draw random numbers comparable.
#pragma once

#include "onnx_import/Dialect.h"

namespace tidy {

/// Narrows each normal and uniform distribution to one value. False if the model has none.
bool holdRandomNumbersFixed(ir::ModelOp model);

} // namespace tidy
