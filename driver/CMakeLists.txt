# What one build has cached, another must not read.
set(patterns checks/source/* driver/source/* fixits/source/* lint/* passes/source/* targets/*
             tools/tensor-tidy-cxx/*)
list(TRANSFORM patterns PREPEND "${PROJECT_SOURCE_DIR}/")
file(GLOB_RECURSE behind_cache CONFIGURE_DEPENDS ${patterns})
set(build_id "${PROJECT_BINARY_DIR}/generated/driver/BuildId.cc")
add_custom_command(
  OUTPUT "${build_id}"
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${behind_cache}" "-DOUTPUT=${build_id}"
          -P "${PROJECT_SOURCE_DIR}/cmake/BuildId.cmake"
  DEPENDS ${behind_cache}
  VERBATIM)
set_source_files_properties("${build_id}" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(TidySourceJob STATIC source/Cache.cpp source/SourceJob.cpp "${build_id}")
target_link_libraries(TidySourceJob PUBLIC TidySupport)

add_library(TidyProject STATIC source/CxxUnits.cpp source/Project.cpp)
target_link_libraries(TidyProject PUBLIC TidyPythonFrontEnd TidySourceChecks TidySourceJob)
set_target_properties(TidySourceJob TidyProject PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_library(TidyDriver STATIC
  BaselineSetup.cpp
  Console.cpp
  Git.cpp
  IdleSettings.cpp
  Includes.cpp
  Inputs.cpp
  KnownFindings.cpp
  NextCommand.cpp
  Outputs.cpp
  Progress.cpp
  ProjectRun.cpp
  Replaceable.cpp
  Repository.cpp
  Revision.cpp
  SideRun.cpp
  Since.cpp
  SourceRun.cpp
  Surroundings.cpp
  Walk.cpp
  Workspace.cpp
  graph/AdviseRequest.cpp
  graph/Buckets.cpp
  graph/DecoderAdvice.cpp
  graph/Formats.cpp
  graph/ModelAdvice.cpp
  graph/ModelRun.cpp
  graph/Phases.cpp)
target_link_libraries(TidyDriver PUBLIC
  TidyGraphChecks TidyHfImport TidyProject TidyPt2Import TidyReports TidyTextFixits)
