# One libFuzzer executable per NAME_fuzz.c, with seeds from seeds/NAME and words from NAME.dict
# where those exist. They are run only under PUDDLE_FUZZ, which instruments the product too.
set(PUDDLE_FUZZ_RUNS 20000 CACHE STRING "Inputs that each fuzz test tries")

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  string(REGEX REPLACE "_fuzz$" "" name ${target})
  add_executable(${target} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${target} PRIVATE puddle_text puddle_suppress puddle_trace
                        $<TARGET_NAME_IF_EXISTS:puddle_cli>
                        $<TARGET_NAME_IF_EXISTS:puddle_formats>)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${target})

  if(PUDDLE_FUZZ)
    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${corpus})
    file(GLOB seeds seeds/${name})
    file(GLOB words ${name}.dict)
    list(TRANSFORM words PREPEND -dict=)
    add_test(NAME fuzz.${name} COMMAND ${target} -seed=1 -runs=${PUDDLE_FUZZ_RUNS} -timeout=20
                                       ${words} ${corpus} ${seeds})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
  endif()
endforeach()
