// How each language writes what the rewrites need.
#pragma once

#include "llvm/ADT/StringRef.h"

namespace tidy::source {

/// Each is a pattern for fmt. In it, `$name` stands for a member of torch, `$$name` for one of
/// `torch.nn.functional`, and `@name` for one of Python's builtins.
struct Spelling {
  const char *statementEnd;
  /// A tensor with one element, as one with no axes and as one with one.
  const char *withoutAxes;
  const char *asList;
  const char *toLong;
  const char *toFloat;
  const char *toTypeOf;
  const char *isNotZero;
  const char *hasAny;
  const char *hasNone;
  /// A mask at the shape of some values.
  const char *broadcast;
  /// A mask over the first axes of a tensor, as one that broadcasts against it.
  const char *alignedMask;
  /// A new variable: a tensor that starts at zero, of each type, and one that is given its value.
  const char *newCount;
  const char *newSum;
  const char *newTensor;
  const char *zeroAgain;
  /// A tensor as a number of each type.
  const char *readCount;
  const char *readFloat;
  const char *readDouble;
  /// A tensor, an axis and a length; and for padding, how the filler is given.
  const char *checkLength;
  const char *pad;
  const char *filler;
  const char *noFiller;
  const char *deviceOf;
  /// Conditions on the host.
  const char *negation;
  const char *conjunction;
  /// A tensor that must hold, and the rest of the arguments.
  const char *assertAsync;
  /// A total that is changed in place: its name and its device. Without one, the GPU if there is
  /// one.
  const char *newCountOn;
  const char *newSumOn;
  const char *anyGpu;
  /// The shapes with no axes and with one.
  const char *noAxes;
  const char *oneAxis;
};

inline constexpr Spelling pythonSpelling{
    .statementEnd = "",
    .withoutAxes = "{}.reshape(())",
    .asList = "{}.view(1)",
    .toLong = "{}.long()",
    .toFloat = "{}.float()",
    .toTypeOf = "{}.to({}.dtype)",
    .isNotZero = "{} != 0",
    .hasAny = "@bool({0}.any())",
    .hasNone = "not {0}.any().item()",
    .broadcast = "$broadcast_tensors({}, {})[0]",
    .alignedMask = "{0}.reshape({0}.shape + (1,) * ({1}.dim() - {0}.dim()))",
    .newCount = "{} = 0",
    .newSum = "{} = 0",
    .newTensor = "{} = {}",
    .zeroAgain = "{} = 0",
    .readCount = "@int({})",
    .readFloat = "@float({})",
    .readDouble = "@float({})",
    .checkLength = "assert {0}.size({1}) <= {2}, \"a sequence is too long\"",
    .pad = "$$pad({0}.transpose({1}, -1), (0, {2} - {0}.size({1})){3})",
    .filler = ", value={}",
    .noFiller = "",
    .deviceOf = "{}.device",
    .negation = "not {}",
    .conjunction = " and ",
    .assertAsync = "$_assert_async({}{})",
    .newCountOn = "{} = $zeros((), dtype=$int64, device={})",
    .newSumOn = "{} = $zeros((), dtype=$float32, device={})",
    .anyGpu = R"("cuda" if $cuda.is_available() else "cpu")",
    .noAxes = "()",
    .oneAxis = "({},)",
};

inline constexpr Spelling cxxSpelling{
    .statementEnd = ";",
    .withoutAxes = "{}.reshape({{}})",
    .asList = "{}.view({{1}})",
    .toLong = "{}.to($kLong)",
    .toFloat = "{}.to($kFloat)",
    .toTypeOf = "{}.to({}.scalar_type())",
    .isNotZero = "{}.ne(0)",
    .hasAny = "{0}.any().{1}item<bool>()",
    .hasNone = "!{0}.any().{1}item<bool>()",
    .broadcast = "$broadcast_tensors({{{}, {}}})[0]",
    .alignedMask =
        "{0}.unsqueeze(-1).expand_as({1}.unsqueeze(-1).flatten({0}.dim())).reshape_as({1})",
    .newCount = "$Tensor {} = $zeros({{}}, $kLong);",
    .newSum = "$Tensor {} = $zeros({{}}, $kFloat);",
    .newTensor = "const $Tensor {} = {};",
    .zeroAgain = "{0} = $zeros_like({0});",
    .readCount = "{}.item<int64_t>()",
    .readFloat = "{}.item<float>()",
    .readDouble = "{}.item<double>()",
    .checkLength = "TORCH_CHECK({0}.size({1}) <= {2}, \"a sequence is longer than \", {2});",
    .pad = "$constant_pad_nd({0}.transpose({1}, -1), {{0, {2} - {0}.size({1})}}{3})",
    .filler = ", {}",
    .noFiller = ", 0",
    .deviceOf = "{}.device()",
    .negation = "!{}",
    .conjunction = " && ",
    .assertAsync = "at::_assert_async({}{});",
    .newCountOn = "$Tensor {} = $zeros({{}}, $TensorOptions($kLong).device({}));",
    .newSumOn = "$Tensor {} = $zeros({{}}, $TensorOptions($kFloat).device({}));",
    .anyGpu = "$cuda::is_available() ? $kCUDA : $kCPU",
    .noAxes = "{{}}",
    .oneAxis = "{{{}}}",
};

} // namespace tidy::source
