# One libFuzzer executable per NAME_fuzz.c, with seeds from seeds/NAME and words from NAME.dict
# where those exist. They are run only under PUDDLE_FUZZ, which instruments the product too.
set(PUDDLE_FUZZ_RUNS 20000 CACHE STRING "Inputs that each fuzz test tries")

# A test tries the same inputs on every run. So it keeps no corpus, gets its seeds in a fixed order,
# and learns nothing from compared values, among which are addresses.
set(repeatably -seed=1 -use_cmp=0 -reload=0)

add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *_fuzz.c)
foreach(source IN LISTS sources)
  get_filename_component(target ${source} NAME_WE)
  string(REGEX REPLACE "_fuzz$" "" name ${target})
  add_executable(${target} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${target} PRIVATE puddle_text puddle_suppress puddle_core puddle_debugger
                        $<TARGET_NAME_IF_EXISTS:puddle_cli>
                        $<TARGET_NAME_IF_EXISTS:puddle_formats>)
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers ${target})

  if(PUDDLE_FUZZ)
    file(GLOB seeds CONFIGURE_DEPENDS seeds/${name}/*)
    list(JOIN seeds "," seeds)
    list(TRANSFORM seeds REPLACE ".+" "-seed_inputs=\\0")
    file(GLOB words ${name}.dict)
    list(TRANSFORM words PREPEND -dict=)
    add_test(NAME fuzz.${name} COMMAND ${target} ${repeatably} -runs=${PUDDLE_FUZZ_RUNS} -timeout=20
                                       -close_fd_mask=3 ${words} ${seeds})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz)
  endif()
endforeach()
target_link_options(memcheck_flags_fuzz PRIVATE LINKER:--wrap=exit)
