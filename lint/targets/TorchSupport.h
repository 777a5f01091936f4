// What a stack does with a call or a type of PyTorch's, in C++ and in Python alike.
#pragma once

#include "lint/targets/Stack.h"

namespace tidy {

/// `name` is as torch.toml has it.
Behaviour onTorchCall(const Stack &stack, llvm::StringRef name);
/// `dtype` is as target files have it.
Behaviour onTorchDType(const Stack &stack, llvm::StringRef dtype);
/// For a last batch that is smaller than the others.
Behaviour onPartialBatch(const Stack &stack);

} // namespace tidy
