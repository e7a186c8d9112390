cmake_minimum_required(VERSION 3.18...3.31)
project(boxscore LANGUAGES CXX)

set(BOXSCORE_BUILD module CACHE STRING "What to build, as a list: module, checks, fuzzers")
set(BOXSCORE_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")
option(BOXSCORE_PORTABLE "Use plain integers in place of SSE2 and AVX2" OFF)
option(BOXSCORE_SYSTEM_SIMDJSON "Use the system's simdjson, not the pysimdjson package's" OFF)
option(BOXSCORE_WERROR "Treat compiler warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Each pip install empties this folder's CMakeFiles. Objects in a subfolder are kept for the next.
add_subdirectory(cpp)
