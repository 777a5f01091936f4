add_library(TidyCommandLine STATIC common/ShapeReport.cpp)
target_link_libraries(TidyCommandLine PUBLIC TidyGraphPasses)

add_executable(tensor-tidy
  tensor-tidy/CheckCommand.cpp
  tensor-tidy/Console.cpp
  tensor-tidy/ListCommands.cpp
  tensor-tidy/Main.cpp
  tensor-tidy/ShapesCommand.cpp)
target_compile_definitions(tensor-tidy PRIVATE TENSOR_TIDY_VERSION="${PROJECT_VERSION}")
target_link_libraries(tensor-tidy PRIVATE TidyCommandLine TidyGraphChecks CLI11::CLI11)

add_executable(tensor-tidy-opt tensor-tidy-opt/Main.cpp)
target_link_libraries(tensor-tidy-opt PRIVATE TidyCommandLine)
