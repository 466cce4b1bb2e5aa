# The allocator's layers again, under ThreadSanitizer. These objects take the place of the plain
# ones in the libraries that the executable links.
set(layers os heap walls trace ledger core)
list(TRANSFORM layers REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0/*.c" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX /system_call.c$) # what the kernel does is out of its sight
add_executable(races main.c ../unit/core/model.c ${sources})
target_include_directories(races PRIVATE ../unit)
target_compile_options(races PRIVATE -fsanitize=thread -fno-lto)
target_link_libraries(races PRIVATE puddle_core -fsanitize=thread)

# A suppression applies only while the history still holds the earlier access's stack.
# Older ThreadSanitizers cannot start under the wide address randomisation of newer kernels.
foreach(options mode=debug mode=fast mode=watch quarantine=0 guard=sample/20)
  add_test(NAME races.${options} COMMAND setarch -R $<TARGET_FILE:races> ${options})
  set_tests_properties(races.${options} PROPERTIES LABELS races
                       ENVIRONMENT TSAN_OPTIONS=history_size=7)
endforeach()
