# The benchmark's own programs. scripts/bench builds them through the target bench_programs.
add_custom_target(bench_programs)
foreach(name measure patterns ending costs)
  add_executable(bench_${name} ${name}.c)
  set_target_properties(bench_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(bench_${name} PRIVATE -g -O2 -fno-builtin -fomit-frame-pointer)
  target_link_libraries(bench_${name} PRIVATE puddle_settings -pthread ${CMAKE_DL_LIBS})
  add_dependencies(bench_programs bench_${name})
endforeach()
target_sources(bench_patterns PRIVATE pattern_driver.c)

add_library(wake_lsan MODULE wake_lsan.c)
target_link_libraries(wake_lsan PRIVATE puddle_settings)
add_dependencies(bench_programs wake_lsan)
