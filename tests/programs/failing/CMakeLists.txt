target_link_libraries(failing_calls PRIVATE puddle_preload)
# GCC does not see that a block is used only after its realloc has failed.
target_compile_options(failing_calls PRIVATE $<$<C_COMPILER_ID:GNU>:-Wno-use-after-free>)
target_compile_options(failing_careless PRIVATE -O0)
