cmake_minimum_required(VERSION 4.4)
project(Puddle VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A malloc replacement that finds leaks and measures allocation behaviour")

set(oldest_GNU 16)
set(oldest_Clang 22)
if(CMAKE_C_COMPILER_VERSION VERSION_LESS "${oldest_${CMAKE_C_COMPILER_ID}}")
  message(FATAL_ERROR "Puddle is written in C23, and needs GCC ${oldest_GNU} or Clang "
                      "${oldest_Clang}. ${CMAKE_C_COMPILER} is ${CMAKE_C_COMPILER_VERSION}.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
option(BUILD_TESTING "Build the tests" OFF)
option(PUDDLE_COMMAND "Build the puddle command as well as the library" ON)
option(PUDDLE_WERROR "Treat warnings as errors" OFF)
option(PUDDLE_FUZZ "Instrument the code for the fuzz tests (clang; build the target fuzzers)" OFF)

set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
# A compiler that Debian did not build may not tell CMake where Debian keeps its libraries.
if(NOT CMAKE_LIBRARY_ARCHITECTURE)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -print-multiarch ERROR_QUIET
                  OUTPUT_VARIABLE CMAKE_LIBRARY_ARCHITECTURE OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_link_options(LINKER:--build-id) # sites are told apart by it, and not every GCC asks for one

# What every piece of the product is compiled with.
add_library(puddle_settings INTERFACE)
target_include_directories(puddle_settings INTERFACE src include)
target_compile_definitions(puddle_settings INTERFACE _GNU_SOURCE PUDDLE_VERSION="${PROJECT_VERSION}")
target_compile_options(puddle_settings INTERFACE
  -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef
  -Wvla $<$<BOOL:${PUDDLE_WERROR}>:-Werror>)
# Valgrind 3.19, which the tests run, cannot read clang's DWARF 5.
if(BUILD_TESTING AND CMAKE_C_COMPILER_ID STREQUAL Clang)
  target_compile_options(puddle_settings INTERFACE -gdwarf-4)
endif()
if(PUDDLE_FUZZ)
  # The stack's depth varies with where it was placed, so counting it would make runs differ.
  target_compile_options(puddle_settings INTERFACE -fsanitize=fuzzer-no-link,address,undefined
    -fno-sanitize-recover=all -fno-sanitize-coverage=stack-depth)
  target_link_options(puddle_settings INTERFACE -fsanitize=address,undefined)
endif()

add_subdirectory(src)
add_subdirectory(preload)
if(PUDDLE_COMMAND)
  add_subdirectory(src/cli)
endif()
add_subdirectory(scripts/packaging)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(tests/bench EXCLUDE_FROM_ALL)
