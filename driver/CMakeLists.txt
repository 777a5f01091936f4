add_library(TidySourceJob STATIC source/SourceJob.cpp)
target_link_libraries(TidySourceJob PUBLIC TidyFindings)

add_library(TidyDriver STATIC
  Console.cpp
  GitIndex.cpp
  Inputs.cpp
  KnownFindings.cpp
  NextCommand.cpp
  Outputs.cpp
  Progress.cpp
  Replaceable.cpp
  SourceRun.cpp
  Walk.cpp
  graph/AdviseRequest.cpp
  graph/Buckets.cpp
  graph/ModelAdvice.cpp
  graph/ModelRun.cpp)
target_link_libraries(TidyDriver PUBLIC
  TidyGraphChecks TidyPythonChecks TidyReports TidySettings TidySourceJob TidyTextFixits)
