# The puddle command. Its folders, each of which includes only those after it:
#   gdb        the script that offers `puddle block` inside gdb
#   memcheck   puddle-memcheck, the same run with Valgrind's flags and output
#   commands   the subcommands and their flags
#   collect    the collector, to which a run's processes send their records
#   views      what is shown as text or on a screen
#   formats    the other output formats
#   launch     starting a program and standing in for it
#   names      from addresses to functions and lines
#   records    reading and merging what processes recorded
#   basics     messages, files and an index
add_subdirectory(formats)

find_package(PkgConfig REQUIRED)
pkg_check_modules(command_libraries REQUIRED IMPORTED_TARGET libdw libelf liblzma ncursesw zlib)
find_library(IBERTY iberty REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS
     basics/*.c collect/*.c commands/*.c launch/*.c names/*.c records/*.c views/*.c
     memcheck/flags.c)
add_library(puddle_cli STATIC ${sources})
target_link_libraries(puddle_cli PUBLIC puddle_formats puddle_debugger
                                        PkgConfig::command_libraries ${IBERTY})

add_executable(puddle main.c)
target_link_libraries(puddle PRIVATE puddle_cli)
add_executable(puddle-memcheck memcheck/main.c)
target_link_libraries(puddle-memcheck PRIVATE puddle_cli)
set_target_properties(puddle puddle-memcheck
                      PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

configure_file(gdb/puddle-gdb.py ${PROJECT_BINARY_DIR} COPYONLY) # it looks for the command beside it
install(FILES gdb/puddle-gdb.py DESTINATION share/puddle)

install(FILES manual/completion.bash DESTINATION share/bash-completion/completions RENAME puddle)
if(NOT CMAKE_CROSSCOMPILING)
  add_executable(write_manual manual/write_manual.c)
  target_link_libraries(write_manual PRIVATE puddle_cli)
  set(manual ${PROJECT_BINARY_DIR}/puddle.1)
  add_custom_command(OUTPUT ${manual} DEPENDS write_manual manual/puddle.1.in
    COMMAND write_manual < ${CMAKE_CURRENT_SOURCE_DIR}/manual/puddle.1.in > ${manual})
  add_custom_target(manual ALL DEPENDS ${manual})
  install(FILES ${manual} DESTINATION share/man/man1)
endif()
