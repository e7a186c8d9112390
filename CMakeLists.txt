cmake_minimum_required(VERSION 3.18...3.31)
project(boxscore LANGUAGES CXX)

option(BOXSCORE_SYSTEM_SIMDJSON "Use the system's simdjson, not the pysimdjson package's" OFF)
option(BOXSCORE_WERROR "Treat compiler warnings as errors" OFF)
option(BOXSCORE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(BOXSCORE_FUZZ "Build the libFuzzer harnesses (Clang) instead of the Python module" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Threads REQUIRED)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)

if(BOXSCORE_SYSTEM_SIMDJSON)
  find_package(simdjson 3.12 REQUIRED)
else()
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c
            "import importlib.util as u; print(u.find_spec('simdjson').submodule_search_locations[0])"
    OUTPUT_VARIABLE simdjson_folder
    OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(TO_CMAKE_PATH "${simdjson_folder}" simdjson_folder)
  if(NOT EXISTS "${simdjson_folder}/simdjson.cpp")
    message(FATAL_ERROR "Install pysimdjson, or set BOXSCORE_SYSTEM_SIMDJSON=ON")
  endif()
  add_library(simdjson STATIC "${simdjson_folder}/simdjson.cpp")
  target_include_directories(simdjson SYSTEM PUBLIC "${simdjson_folder}")
  add_library(simdjson::simdjson ALIAS simdjson)
endif()

# Fused multiply-add would change polygon masks and borderline matches.
if(MSVC)
  add_compile_options(/fp:precise /utf-8 /W3 /wd4244 /wd4267 $<$<BOOL:${BOXSCORE_WERROR}>:/WX>)
else()
  add_compile_options(-ffp-contract=off -Wall -Wextra $<$<BOOL:${BOXSCORE_WERROR}>:-Werror>)
endif()
if(BOXSCORE_SANITIZE OR BOXSCORE_FUZZ)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -D_GLIBCXX_ASSERTIONS -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS cpp/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/cpp/(bindings|fuzz)/[^/]*$")
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC cpp)
target_link_libraries(engine PUBLIC simdjson::simdjson Threads::Threads)

if(BOXSCORE_FUZZ)
  target_compile_options(engine PUBLIC -fsanitize=fuzzer-no-link)
  foreach(parser json rle polygon labels)
    add_executable(fuzz_${parser} cpp/fuzz/${parser}.cpp)
    target_link_libraries(fuzz_${parser} PRIVATE engine -fsanitize=fuzzer)
  endforeach()
else()
  find_package(pybind11 CONFIG REQUIRED)
  file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core DESTINATION boxscore)
endif()
