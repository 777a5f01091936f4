add_library(TidyTextFixits STATIC text/EditedText.cpp)
target_link_libraries(TidyTextFixits PUBLIC TidyLint)

add_clang_based_library(TidyCxxFixits
  cxx/AvoidRead.cpp
  cxx/Draft.cpp
  cxx/MaskInPlace.cpp
  cxx/PadToFixedLength.cpp
  cxx/Scope.cpp
  cxx/SelectWithWhere.cpp
  cxx/TotalOnDevice.cpp
  cxx/UseDeviceInScope.cpp)
target_link_libraries(TidyCxxFixits PUBLIC TidyCxxPasses)
