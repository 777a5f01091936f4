// NumPy's archive of named arrays.
#pragma once

#include "fixits/graph/verify/Array.h"

namespace tidy {

/// Throws an exception whose message says what is wrong with the file.
Arrays readNpz(const std::string &path);

} // namespace tidy
