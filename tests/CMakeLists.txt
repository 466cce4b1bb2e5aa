# Tests are found by name, so adding one needs no edit here: docs/testing.md.
# Each carries a ctest label: unit, memcheck, races, system or fuzz.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The folders directly inside `parent`, by name.
function(list_folders result parent)
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${parent} ${parent}/*/*.c ${parent}/*/*.cpp)
  list(TRANSFORM files REPLACE "/.*" "")
  list(REMOVE_DUPLICATES files)
  set(${result} ${files} PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(unit)
  add_subdirectory(races)
endif()
if(CMAKE_C_COMPILER_ID STREQUAL Clang)
  add_subdirectory(fuzz)
endif()
add_subdirectory(programs)
add_subdirectory(system)
