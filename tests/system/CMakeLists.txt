# One ctest test per pytest file. The distribution's interpreter comes first, since that is the one
# that its pytest package serves.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)
string(JOIN " " emulator ${CMAKE_CROSSCOMPILING_EMULATOR})

file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(file IN LISTS files)
  get_filename_component(name ${file} NAME_WE)
  string(REGEX REPLACE "^test_" "system." name ${name})
  add_test(NAME ${name} COMMAND ${PYTHON} -B -m pytest -q ${file})
  set_tests_properties(${name} PROPERTIES LABELS system
                       ENVIRONMENT "PUDDLE_BUILD=${PROJECT_BINARY_DIR};PUDDLE_EMULATOR=${emulator}")
endforeach()
