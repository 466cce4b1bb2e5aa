# PUDDLE_OPTIONAL would call dlsym, which before glibc 2.34 adds a block to the totals.
target_link_libraries(items_pools PRIVATE puddle_preload)

# The same cases, told through client requests in place of puddle.h.
test_program(items annotated pools.c)
target_compile_definitions(items_annotated PRIVATE BY_CLIENT_REQUESTS)

# The loader calls calloc only for a module that has symbol versions.
test_program(items unversioned_plugin pool_plugin.c)
target_link_options(items_unversioned_plugin PRIVATE -nostdlib)
target_compile_options(items_unversioned_plugin PRIVATE -fno-stack-protector)
target_link_options(items_pool_plugin PRIVATE LINKER:--no-as-needed)

# Its constants share a segment with its code.
target_link_options(items_template_plugin PRIVATE LINKER:-z,noseparate-code)

foreach(target items_pools items_annotated items_requests items_pool_plugin items_unversioned_plugin)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  target_compile_options(${target} PRIVATE -fno-optimize-sibling-calls)
endforeach()
