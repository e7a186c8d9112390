find_package(Threads REQUIRED)
if(module IN_LIST BOXSCORE_BUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
endif()

# pip puts the build requirements in a new folder each time, and a new path would compile
# everything again. This points `variable` at a lasting copy, which changes only with its contents.
function(use_lasting_copy variable)
  if(NOT SKBUILD)
    return()
  endif()
  set(copy "${CMAKE_CURRENT_BINARY_DIR}/${variable}")
  file(GLOB_RECURSE names RELATIVE "${${variable}}" "${${variable}}/*.h" "${${variable}}/*.cpp")
  foreach(name IN LISTS names)
    configure_file("${${variable}}/${name}" "${copy}/${name}" COPYONLY)
  endforeach()
  set(${variable} "${copy}" PARENT_SCOPE)
endfunction()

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
  use_lasting_copy(simdjson_folder)
  add_library(simdjson STATIC "${simdjson_folder}/simdjson.cpp")
  set_target_properties(simdjson PROPERTIES UNITY_BUILD OFF)
  target_include_directories(simdjson SYSTEM PUBLIC "${simdjson_folder}")
  # On x86-64 this leaves its AVX2 and its plain code, and halves the time that it takes to compile.
  target_compile_definitions(simdjson PUBLIC SIMDJSON_IMPLEMENTATION_ICELAKE=0
                                             SIMDJSON_IMPLEMENTATION_WESTMERE=0)
  add_library(simdjson::simdjson ALIAS simdjson)
endif()

# Fused multiply-add would change polygon masks and borderline matches.
if(MSVC)
  add_compile_options(/fp:precise /utf-8 /W3 /wd4244 /wd4267 $<$<BOOL:${BOXSCORE_WERROR}>:/WX>)
else()
  add_compile_options(-ffp-contract=off -Wall -Wextra $<$<BOOL:${BOXSCORE_WERROR}>:-Werror>)
endif()
if(BOXSCORE_PORTABLE)
  add_compile_definitions(BOXSCORE_PORTABLE)
endif()
if(BOXSCORE_SANITIZE)
  # The vptr check crashes where the runtime has libstdc++ and the code has libc++.
  add_compile_options(-fsanitize=${BOXSCORE_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -g1 -D_GLIBCXX_ASSERTIONS -D_LIBCPP_ENABLE_ASSERTIONS=1)
  add_link_options(-fsanitize=${BOXSCORE_SANITIZE})
endif()

file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER engine_sources EXCLUDE REGEX "^(bindings|checks|fuzz)/")
add_library(engine STATIC ${engine_sources})
target_include_directories(engine PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(engine PUBLIC simdjson::simdjson Threads::Threads)

# With CMAKE_UNITY_BUILD, each folder is compiled as one file.
set_target_properties(engine PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS engine_sources)
  get_filename_component(folder ${source} DIRECTORY)
  string(MAKE_C_IDENTIFIER ${folder} group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()

if(module IN_LIST BOXSCORE_BUILD)
  find_package(pybind11 CONFIG REQUIRED)
  get_target_property(pybind11_folder pybind11::pybind11_headers INTERFACE_INCLUDE_DIRECTORIES)
  use_lasting_copy(pybind11_folder)
  set_target_properties(pybind11::pybind11_headers PROPERTIES INTERFACE_INCLUDE_DIRECTORIES
                                                              "${pybind11_folder}")

  file(GLOB binding_sources CONFIGURE_DEPENDS bindings/*.cpp)
  pybind11_add_module(_core NO_EXTRAS ${binding_sources})
  # pybind11's headers take far longer to compile than any one file that includes them.
  set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 5)
  if(CMAKE_UNITY_BUILD)
    set_target_properties(_core PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  endif()
  target_link_libraries(_core PRIVATE engine)
  install(TARGETS _core DESTINATION boxscore)

  if(SKBUILD_METADATA_DIR)
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/licenses/collect.py
                            ${SKBUILD_METADATA_DIR}/licenses RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "Cannot collect the licence notices")
    endif()
  endif()
endif()

if(checks IN_LIST BOXSCORE_BUILD)
  file(GLOB check_sources CONFIGURE_DEPENDS checks/*.cpp)
  add_executable(known_answers ${check_sources})
  target_link_libraries(known_answers PRIVATE engine)
endif()

if(fuzzers IN_LIST BOXSCORE_BUILD)
  target_compile_options(engine PUBLIC -fsanitize=fuzzer-no-link)
  file(GLOB harnesses CONFIGURE_DEPENDS fuzz/*.cpp)
  foreach(harness IN LISTS harnesses)
    get_filename_component(parser ${harness} NAME_WE)
    add_executable(fuzz_${parser} ${harness})
    target_link_libraries(fuzz_${parser} PRIVATE engine -fsanitize=fuzzer)
  endforeach()
endif()
