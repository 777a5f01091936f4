// What the commands share that only print something.
#pragma once

#include "driver/Console.h"
#include "tools/tensor-tidy/Commands.h"

#include "llvm/Support/JSON.h"

namespace tidy {

template <typename Item, typename Write>
void writeJsonList(llvm::raw_ostream &out, llvm::StringRef key, const std::vector<Item> &items,
                   Write write) {
  llvm::json::OStream json(out, 2);
  json.object([&] {
    json.attribute("schema", 1);
    json.attributeArray(key, [&] {
      for (const Item &item : items)
        json.object([&] { write(json, item); });
    });
  });
  out << '\n';
}

inline llvm::Expected<ExitCode> show(const Options &options,
                                     llvm::function_ref<void(llvm::raw_ostream &)> write) {
  if (llvm::Error error = writeReport(options, write))
    return error;
  return ExitCode::Clean;
}

} // namespace tidy
