# The programs that the system tests run. AREA/NAME.c or .cpp becomes the target AREA_NAME and the
# file BUILD/tests/programs/AREA/NAME; NAME_plugin.c or .cpp becomes NAME_plugin.so there.
# A folder's own CMakeLists.txt is read afterwards, to adjust those targets or add to them.
set(CMAKE_C_VISIBILITY_PRESET default)
add_custom_target(programs ALL)
add_dependencies(programs bench_programs)

# Built like a distribution's binaries, except that the compiler may not remove an allocation.
function(test_program area name source)
  set(target ${area}_${name})
  if(name MATCHES "_plugin$")
    add_library(${target} SHARED ${source})
  else()
    add_executable(${target} ${source})
  endif()
  set(folder ${PROJECT_BINARY_DIR}/tests/programs/${area})
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
                        RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/include
                             ${PROJECT_SOURCE_DIR}/tests/programs)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -g -O2 -UNDEBUG -fno-builtin -fomit-frame-pointer
                         -pthread -Wall -Wextra -Wshadow $<$<BOOL:${PUDDLE_WERROR}>:-Werror>)
  target_link_libraries(${target} PRIVATE -pthread ${CMAKE_DL_LIBS})
  add_dependencies(programs ${target})
endfunction()

list_folders(areas ${CMAKE_CURRENT_SOURCE_DIR})
foreach(area IN LISTS areas)
  file(GLOB sources CONFIGURE_DEPENDS ${area}/*.c ${area}/*.cpp)
  foreach(source IN LISTS sources)
    get_filename_component(name ${source} NAME_WE)
    test_program(${area} ${name} ${source})
  endforeach()
  file(GLOB adjustments CONFIGURE_DEPENDS ${area}/CMakeLists.txt)
  if(adjustments)
    add_subdirectory(${area})
  endif()
endforeach()
