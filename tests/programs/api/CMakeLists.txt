foreach(name pools marks reserve checks misuse)
  target_link_libraries(api_${name} PRIVATE puddle_preload)
  target_compile_options(api_${name} PRIVATE -w) # each warning describes what a case is for
endforeach()

# The optional build, as C++ and at a fixed address too, and in a program with its own malloc.
file(CONFIGURE OUTPUT optional.cpp CONTENT "#include \"api/optional.c\"\n")
test_program(api optional_cpp ${CMAKE_CURRENT_BINARY_DIR}/optional.cpp)
test_program(api optional_cpp_fixed ${CMAKE_CURRENT_BINARY_DIR}/optional.cpp)
test_program(api optional_fixed optional.c)
foreach(target api_optional_fixed api_optional_cpp_fixed)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fno-pie)
  target_link_options(${target} PRIVATE -no-pie)
endforeach()
test_program(api optional_own_malloc optional.c)
# Only the allocator of that file is wanted.
target_sources(api_optional_own_malloc PRIVATE ../host/own_malloc.c)
set_source_files_properties(../host/own_malloc.c PROPERTIES COMPILE_DEFINITIONS main=unused_main
                                                            COMPILE_OPTIONS -w)

# Exported functions let the library name the frames by itself, wherever the command is missing.
get_directory_property(from_files DIRECTORY .. BUILDSYSTEM_TARGETS)
get_directory_property(variants BUILDSYSTEM_TARGETS)
list(FILTER from_files INCLUDE REGEX "^api_")
foreach(target IN LISTS from_files variants)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  target_compile_options(${target} PRIVATE -fno-optimize-sibling-calls)
endforeach()
add_custom_target(api_programs DEPENDS ${from_files} ${variants})
