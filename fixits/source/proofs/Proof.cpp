#include "fixits/source/proofs/Proof.h"

#include "llvm/ADT/StringExtras.h"

namespace tidy::source {
namespace {

StringRef meaningOf(Precondition precondition) {
  switch (precondition) {
  case Precondition::Tensors:
    return "the operands are tensors";
  case Precondition::NoSideEffects:
    return "what now runs twice, or at another time, has no side effect";
  case Precondition::ExactTest:
    return "the test gives on the device what it gave on the host";
  case Precondition::HarmlessArms:
    return "the arm that is not taken cannot throw, and adds nothing to a gradient";
  case Precondition::OneType:
    return "the arms have one shape and one type";
  case Precondition::NoAlias:
    return "nothing writes to a tensor that was shared and is now copied, or is now kept";
  case Precondition::SameMode:
    return "no mode, such as `no_grad` or `autocast`, changes the new code's result";
  case Precondition::KeepsErrors:
    return "no exception is lost that a NaN caused";
  case Precondition::BooleanMask:
    return "the mask holds booleans";
  case Precondition::SameElements:
    return "the same elements are read and written";
  case Precondition::ValueFits:
    return "the tensor's type can hold the value";
  case Precondition::NoOverlap:
    return "the tensor that is written shares no memory with itself or with the mask";
  case Precondition::Unobserved:
    return "no other code reads the variable";
  case Precondition::Uncaught:
    return "the function stops no exception on the way";
  case Precondition::SameSum:
    return "the sum neither overflows nor rounds differently";
  case Precondition::InputsUnchanged:
    return "nothing changes what is read before it is read";
  case Precondition::SameDevice:
    return "that device is the accelerator";
  case Precondition::TakesDevice:
    return "what gets the device takes it in that form";
  case Precondition::Installed:
    return "PyTorch/XLA is installed wherever this runs";
  case Precondition::SameArguments:
    return "the new name takes the same arguments";
  }
  llvm_unreachable("each precondition has a meaning");
}

struct Terms {
  StringRef whySafe;
  std::vector<Precondition> preconditions;
};

Terms termsOf(Claim claim) {
  using enum Precondition;
  switch (claim) {
  case Claim::Select:
    return {
        "both arms are pure, and have one shape and type",
        {Tensors, NoSideEffects, ExactTest, HarmlessArms, OneType, NoAlias, SameMode, KeepsErrors}};
  case Claim::MaskedSum:
    return {"zeros add nothing to the sum or to its gradient",
            {Tensors, NoSideEffects, BooleanMask}};
  case Claim::MaskedWrite:
    return {"it sets the same elements",
            {Tensors, NoSideEffects, BooleanMask, SameElements, ValueFits, NoOverlap, KeepsErrors}};
  case Claim::AnyForCount:
    return {"it is the same test", {Tensors}};
  case Claim::Total:
    return {"nothing reads it before then", {Tensors, Unobserved, Uncaught, SameSum, KeepsErrors}};
  case Claim::MovedRead:
    return {"nothing changes the tensor in between",
            {NoSideEffects, Unobserved, Uncaught, InputsUnchanged, SameMode, KeepsErrors}};
  case Claim::Device:
    return {"that is the accelerator wherever this code ran", {SameDevice, TakesDevice}};
  case Claim::NewName:
    return {"it does the same", {Installed, SameArguments}};
  }
  llvm_unreachable("each claim has its terms");
}

} // namespace

void Proof::settle(Precondition precondition, const std::string &doubt) {
  settled.insert(precondition);
  if (!doubt.empty())
    risk(doubt);
}

void Proof::risk(const std::string &reason) {
  if (!llvm::is_contained(risks, reason))
    risks.push_back(reason);
}

Fix Proof::refuse(const std::string &reason) {
  if (refusal.empty())
    refusal = reason;
  return Fix::refused(refusal);
}

Fix Proof::conclude(const std::string &title, std::optional<Claim> claim,
                    std::vector<Edit> edits) const {
  if (isRefused())
    return Fix::refused(refusal);
  Fix fix{Safety::Unsafe, title, llvm::join(risks, "; "), std::move(edits)};
  if (!risks.empty())
    return fix;
  fix.reason = "it is not proved that the results stay the same";
  if (!claim)
    return fix;
  const Terms terms = termsOf(*claim);
  for (Precondition precondition : terms.preconditions)
    if (!settled.contains(precondition)) {
      fix.reason = fmt::format("it is not proved that {}", meaningOf(precondition));
      return fix;
    }
  fix.safety = Safety::Safe;
  fix.reason = terms.whySafe;
  return fix;
}

} // namespace tidy::source
