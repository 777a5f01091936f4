// ONNX is built without optimisation, and its copies of the members of `std::string` would serve
// the whole program in place of the standard library's. The linker takes these first.

#include <string>

template class std::basic_string<char>;
