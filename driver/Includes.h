// Which C++ files include which, going by their text alone.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringSet.h"

#include <string>
#include <vector>

namespace tidy {

class Includes {
public:
  /// Those that are not C++ are passed over.
  explicit Includes(llvm::ArrayRef<std::string> files);

  /// These files, and those that include one, themselves or through others.
  llvm::StringSet<> usersOf(std::vector<std::string> files) const;
  llvm::StringSet<> usersOfTorch() const { return usersOf(includersOfTorch); }

private:
  /// By the last part of the name.
  llvm::StringMap<std::vector<std::string>> includers;
  std::vector<std::string> includersOfTorch;
};

} // namespace tidy
