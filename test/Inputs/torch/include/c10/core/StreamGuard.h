#pragma once
#include <c10/Core.h>

namespace c10 {
struct StreamGuard {
  explicit StreamGuard(Stream stream);
};
} // namespace c10
