#include "checks/source/Regions.h"

namespace tidy::source {
namespace {

/// The message and the help.
std::pair<std::string, std::string> describeUpload(const Examination &file,
                                                   const Occurrence &upload) {
  const StringRef how = upload.name;
  const char *keep = "make it once and keep it on the device, as a buffer";
  if (how == "data")
    return {fmt::format("`{}` copies {} from the host on every step", upload.at->calleeName(),
                        quoted(*upload.about, "its data")),
            fmt::format("{}; for one number, use {}", keep, file.named("full"))};
  if (how == "index")
    return {fmt::format("{} is on the host, and is copied to the device on every step",
                        quoted(*upload.about, "this index")),
            fmt::format("use a slice, or {}", keep)};
  if (how == "element")
    return {
        fmt::format("{} is filled from the host, one element at a time",
                    quoted(*findWithin(*upload.at,
                                       [](const Node &part) { return !part.is(Kind::Subscript); }),
                           "this tensor")),
        "fill a tensor on the host, and copy it to the device in one piece"};
  if (how == "module")
    return {fmt::format("{} is made and copied to the device on every step",
                        quoted(*upload.about, "this module")),
            "make it once, with the model"};
  return {fmt::format("{} is made on the host, and copied to the device on every step",
                      quoted(*upload.about, "this tensor")),
          fmt::format("give the device to the function that makes it, or {}", keep)};
}

Behaviour uploadOn(const Examination &file, const Occurrence &upload, const Target &target) {
  const Behaviour &own = target.stack->onUpload;
  // A loop has to send its batch, and nothing says that this is anything else.
  if (own.effect == Effect::Accepts ||
      (upload.amount != 0 && !upload.reach.isInModel && !isEnclosed(file, upload, target)))
    return {};
  return worstOver(file, upload, target, [&](Mode mode) {
    if (mode == Mode::Outside)
      return upload.amount != 0 ? Behaviour() : regionFault("outside");
    return isTracedByPython(mode) && target.stack->tracer == Tracer::Capture
               ? regionFault("split-capture")
               : own;
  });
}

} // namespace

void checkHostUpload(Examination &file) {
  for (const Occurrence &upload : file.occurrences()) {
    if (upload.what != Event::Upload)
      continue;
    auto [message, help] = describeUpload(file, upload);
    file.offerFix(file.report("host-upload", upload, std::move(message), std::move(help),
                              [&](const Target &target) { return uploadOn(file, upload, target); }),
                  upload);
  }
}

} // namespace tidy::source
