#include "pt2_import/Pt2File.h"

#include "lint/support/Files.h"
#include "lint/support/JsonFile.h"
#include "lint/support/Text.h"
#include "pt2_import/Importer.h"
#include "pt2_import/ZipFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"

#include <google/protobuf/json/json.h>

namespace tidy {
namespace {

constexpr int64_t knownMajorVersion = 8;
constexpr uint64_t maxProgramMebibytes = 256;
/// A real program of the greatest length has about as many. Each takes memory, however short.
constexpr size_t maxProgramObjects = 8'000'000;
/// Protobuf's parser stops at 100. Each graph within another takes 7 levels.
constexpr int maxProgramNesting = 96;

llvm::Error requireZip(llvm::StringRef path) {
  llvm::sys::fs::file_status status;
  if (const std::error_code error = llvm::sys::fs::status(path, status))
    return makeError("cannot read the file: {}", error.message());
  if (!llvm::sys::fs::is_regular_file(status))
    return makeError("this is {}", llvm::sys::fs::is_directory(status) ? "a folder, not a model"
                                                                       : "not a regular file");
  if (status.getSize() == 0)
    return makeError("the file is empty");
  const auto head =
      llvm::MemoryBuffer::getFileSlice(path, std::min<uint64_t>(status.getSize(), 64), 0);
  if (!head)
    return makeError("cannot read the file: {}", head.getError().message());
  if ((*head)->getBuffer().starts_with(lfsPointerStart))
    return makeError("this is a Git LFS pointer, not the model; run `git lfs pull`");
  if (!(*head)->getBuffer().starts_with("PK"))
    return makeError("this is no zip archive, so `torch.export.save` did not write it");
  return llvm::Error::success();
}

/// Each entry lies in one folder, of any name. Before PyTorch 2.8 there was no folder.
llvm::Expected<size_t> findProgram(const ZipFile &archive) {
  std::vector<std::string> programs;
  size_t found = 0;
  for (auto [index, name] : llvm::enumerate(archive.names)) {
    llvm::StringRef inner = name.split('/').second;
    if (name == "serialized_exported_program.json" ||
        (inner.consume_front("models/") && inner.consume_back(".json"))) {
      programs.push_back(inner.str());
      found = index;
    }
  }
  if (programs.size() == 1)
    return found;
  if (programs.size() > 1)
    return makeError("the archive holds {} programs, {}; save each with `torch.export.save` to "
                     "check it",
                     programs.size(), listed(programs));
  auto holds = [&](llvm::StringRef part) {
    return llvm::any_of(archive.names, [&](llvm::StringRef name) { return name.contains(part); });
  };
  if (holds("data/aotinductor/"))
    return makeError("the archive holds no graph, only code that AOTInductor compiled; save the "
                     "exported program with `torch.export.save`");
  if (holds("/data.pkl"))
    return makeError("the archive holds no graph that can be read: it is a pickle, from "
                     "`torch.save` or `torch.jit.save`; use `torch.export.save`");
  return makeError("the archive holds no graph: it has no `models/NAME.json`");
}

llvm::Error parseJsonInto(llvm::StringRef json, google::protobuf::Message &message) {
  const absl::Status status =
      google::protobuf::json::JsonStringToMessage(json, &message, {.ignore_unknown_fields = true});
  constexpr size_t maxQuoted = 300;
  return status.ok() ? llvm::Error::success()
                     : makeError("the program in the archive is damaged: {}",
                                 status.message().substr(0, maxQuoted));
}

llvm::Error requireKnownVersion(const pt2::SchemaVersion &version) {
  if (version.major() == knownMajorVersion)
    return llvm::Error::success();
  return makeError("the program is in version {}.{} of PyTorch's schema, and tensor-tidy reads "
                   "major version {}; {}",
                   version.major(), version.minor(), knownMajorVersion,
                   version.major() > knownMajorVersion ? "update tensor-tidy"
                                                       : "export it again with a newer PyTorch");
}

llvm::Error parseProgram(llvm::StringRef json, pt2::Program &program) {
  if (nestsDeeperThan(json, maxProgramNesting))
    return makeError("the program is nested more than {} deep, which is past the limit",
                     maxProgramNesting);
  if (json.count('{') > maxProgramObjects)
    return makeError("the program has more than {} objects, which is past the limit",
                     maxProgramObjects);
  llvm::Error damage = parseJsonInto(json, program);
  // Another major version may give a field another form.
  pt2::Versioned versioned;
  if (damage && !llvm::errorToBool(parseJsonInto(json, versioned)))
    *program.mutable_schema_version() = versioned.schema_version();
  else if (damage)
    return damage;
  if (program.has_schema_version())
    if (llvm::Error error = requireKnownVersion(program.schema_version())) {
      llvm::consumeError(std::move(damage));
      return error;
    }
  if (damage)
    return damage;
  if (!program.has_schema_version())
    return makeError("the program in the archive is damaged: it states no version of the schema");
  return program.graph_module().has_graph()
             ? llvm::Error::success()
             : makeError("the archive holds no graph: its program has none");
}

llvm::Error weightsAreNotRead() { return makeError("the weights of an archive are not read"); }

} // namespace

llvm::Expected<Pt2File> Pt2File::open(llvm::StringRef path) {
  if (llvm::Error error = requireZip(path))
    return error;
  llvm::Expected<ZipFile> archive = ZipFile::open(path.str());
  if (!archive)
    return archive.takeError();
  llvm::Expected<size_t> entry = findProgram(*archive);
  if (!entry)
    return entry.takeError();
  llvm::Expected<std::string> json = archive->read(*entry, maxProgramMebibytes);
  if (!json)
    return json.takeError();
  return ofProgram(*json);
}

llvm::Expected<Pt2File> Pt2File::ofProgram(llvm::StringRef json) {
  google::protobuf::Arena arena;
  auto &program = *google::protobuf::Arena::Create<pt2::Program>(&arena);
  if (llvm::Error error = parseProgram(json, program))
    return error;
  Pt2File file;
  if (llvm::Error error = importProgram(program, *file.context).moveInto(file.root))
    return error;
  return file;
}

llvm::Expected<TensorValues> Pt2File::read(ir::TensorAttr /*tensor*/) const {
  return weightsAreNotRead();
}

std::optional<WeightFault> Pt2File::findFault(ir::TensorAttr /*tensor*/,
                                              Scrutiny /*scrutiny*/) const {
  return std::nullopt;
}

llvm::Expected<size_t>
Pt2File::countZeros(ir::TensorAttr /*tensor*/,
                    llvm::ArrayRef<std::pair<size_t, size_t>> /*runs*/) const {
  return weightsAreNotRead();
}

} // namespace tidy
