# One Criterion executable per folder, unit_LAYER, linked to that layer's library.
find_package(PkgConfig REQUIRED)
pkg_check_modules(criterion REQUIRED IMPORTED_TARGET criterion)
find_program(VALGRIND valgrind REQUIRED)

list_folders(layers ${CMAKE_CURRENT_SOURCE_DIR})
foreach(layer IN LISTS layers)
  if(NOT PUDDLE_COMMAND AND NOT TARGET puddle_${layer})
    continue()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.c)
  add_executable(unit_${layer} ${sources})
  target_link_libraries(unit_${layer} PRIVATE puddle_${layer} PkgConfig::criterion)
  target_include_directories(unit_${layer} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME unit.${layer} COMMAND unit_${layer})

  # Criterion runs each case in a child and overlooks that child's exit status, so memcheck's
  # complaints are caught by their marker.
  add_test(NAME memcheck.${layer}
           COMMAND ${VALGRIND} --quiet --trace-children=yes --error-markers=MEMCHECK-ERROR
                   --leak-check=full --show-leak-kinds=definite --read-inline-info=no
                   $<TARGET_FILE:unit_${layer}>)
  set_tests_properties(unit.${layer} PROPERTIES LABELS unit)
  set_tests_properties(memcheck.${layer} PROPERTIES
                       LABELS memcheck FAIL_REGULAR_EXPRESSION MEMCHECK-ERROR)
endforeach()

# These are tested on the snapshot layer's example.
target_link_libraries(unit_snapshot PRIVATE puddle_text)
foreach(layer formats suppress text)
  if(TARGET unit_${layer})
    target_sources(unit_${layer} PRIVATE snapshot/example.c)
    target_link_libraries(unit_${layer} PRIVATE puddle_text)
  endif()
endforeach()
