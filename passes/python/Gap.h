// Code that was not analysed.
#pragma once

#include <cstdint>
#include <string>

namespace tidy::python {

struct Gap {
  /// With each, its `detail`.
  enum Cause : uint8_t {
    Syntax,         // the parser's complaint
    UnknownMagic,   // the magic, whose cell is no Python
    OtherProgram,   // the magic, whose cell uses a framework
    OtherKernel,    // its language
    OtherFramework, // its package
    OtherModel,     // the package of its base class
    CodeInText,     // the function that runs it
    Spelling,       // the name
    CallDepth,
    Effort,
  };

  Cause cause;
  unsigned begin;
  unsigned end;
  std::string detail;
};

} // namespace tidy::python
