// Mixed precision. Off CUDA it is bfloat16, which has the range of float32 and needs no scaler.
#include "fixits/source/move/Move.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

/// NumPy has float16 but no bfloat16, so what the block computes must reach it as float32.
void widenForNumpy(Move &fix, const Node &block) {
  forEachWithin(*fix.scope.node, [&](const Node &call) {
    if (call.calleeName() != "numpy" || call.start < block.start)
      return;
    const Node *source = &call[0][0];
    while (source->is(Kind::Subscript) || source->word() == "data" ||
           isOneOf(source->calleeName(), {"cpu", "detach", "flatten", "permute", "reshape",
                                          "sigmoid", "squeeze", "view"}))
      source = source->is(Kind::Call) ? &(*source)[0][0] : &(*source)[0];
    if (source->is(Kind::Name) && findWithin(block, [&](const Node &made) {
          if (!made.is(Kind::Assign) || !areSame(made[0], *source) || !made[1].is(Kind::Call))
            return false;
          const TorchFunction &maker = torchFunction(made[1].calleeName());
          return !maker.has(Trait::GivesInteger) && !maker.has(Trait::GivesBool) &&
                 !isOneOf(made[1].calleeName(), {"float", "generate", "to"});
        }))
      fix.insert(call[0][0].end(), ".float()");
  });
}

} // namespace

Fix moveAutocast(const Analysis &analysis, const Node &call, const FrameworkFacts &backend) {
  Move fix(analysis, call, backend);
  if (call.hasSplat())
    return fix.refuse("the arguments are not all written out");
  const bool namesDevice = !isUnder(fix.unit.pathOf(call[0]), "torch.cuda");
  const Node &type = call.argument(1, "dtype");
  const Node &enabled = call.argument(namesDevice ? 2 : 0, "enabled");
  const Node &caches = call.argument(namesDevice ? 3 : 2, "cache_enabled");
  const bool isOff = enabled.word() == "False";
  const bool isHalf = !type.exists() || isOneOf(type.word(), {"None", "float16", "half"});
  const bool getsBfloat = isHalf && !isOff;

  // A type of device that is a setting stays one.
  const Node &device = namesDevice ? call.argument(0, "device_type") : absent();
  const bool keepsDevice = device.exists() && !(device.is(Kind::String) && device.word() == "cuda");
  if (keepsDevice && !isHalf)
    return fix.refuse("the type of the device, and that of the numbers, are set elsewhere");
  std::string arguments = keepsDevice ? fix.text(device) : fix.deviceType();
  if (device.up().is(Kind::Keyword))
    arguments = "device_type=" + arguments;
  if (getsBfloat)
    arguments += fix.spelled(", dtype=$bfloat16");
  else if (type.exists())
    arguments += ", dtype=" + fix.text(type);
  for (const auto &[given, keyword] :
       {std::pair(&enabled, "enabled"), std::pair(&caches, "cache_enabled")})
    if (given->exists())
      arguments += fmt::format(", {}={}", keyword, fix.text(*given));
  if (getsBfloat && call.up().is(Kind::With))
    widenForNumpy(fix, call.up().last());
  fix.risk(getsBfloat ? "bfloat16 has the range of float32, but rounds more than float16"
                      : "it now acts on the new device");
  fix.replace(
      call,
      fmt::format("{}({})", namesDevice ? fix.text(call[0]) : fix.spelled("$autocast"), arguments));
  return fix.finish(getsBfloat ? "cast to bfloat16 on the new device"
                               : "let it act on the new device");
}

Fix moveScaler(const Analysis &analysis, const Node &call, const FrameworkFacts &backend) {
  Move fix(analysis, call, backend);
  const bool isLegacy = isUnder(fix.unit.pathOf(call[0]), "torch.cuda");
  if (backend.isXla()) {
    fix.risk("a step with an overflow is no longer skipped, and float16 may underflow");
    fix.setArgument(call, isLegacy ? 4 : 5, "enabled", "False");
    return fix.finish("switch the scaler off, so that its calls pass through");
  }
  // With no device, it scales on CUDA as before, and switches itself off anywhere else.
  constexpr std::array keywords = {"init_scale", "growth_factor", "backoff_factor",
                                   "growth_interval", "enabled"};
  const Node &device = isLegacy ? absent() : call.argument(0, "device");
  std::vector<std::string> arguments;
  for (const Node &argument : call.children().drop_front())
    if (argument.is(Kind::Splat) || arguments.size() == keywords.size())
      return fix.refuse("the arguments are not all written out");
    else if (!argument.contains(device))
      arguments.push_back(
          argument.is(Kind::Keyword)
              ? fix.text(argument)
              : fmt::format("{}={}", keywords[arguments.size()], fix.text(argument)));
  fix.risk("off CUDA it scales nothing, so `autocast` must use bfloat16 there");
  fix.replace(call, fmt::format("{}({})",
                                isLegacy ? fix.spell("torch.amp", "GradScaler") : fix.text(call[0]),
                                llvm::join(arguments, ", ")));
  return fix.finish("use the scaler that is on only for CUDA");
}

Fix moveCustomCast(const Analysis &analysis, const Node &use, const FrameworkFacts &backend) {
  Move fix(analysis, use, backend);
  fix.risk("it now acts on the new device, which is asked for on import");
  const Node &call = callOf(use);
  const bool isCalled = call.exists();
  if (isUnder(fix.unit.pathOf(use), "torch.cuda"))
    fix.replace(use, fix.spell("torch.amp", lastPartOf(fix.unit.pathOf(use))) +
                         (isCalled ? "" : fmt::format("(device_type={})", fix.deviceType())));
  if (isCalled)
    fix.setArgument(call, -1, "device_type", fix.deviceType());
  return fix.finish("let it act on the new device");
}

} // namespace tidy::source
