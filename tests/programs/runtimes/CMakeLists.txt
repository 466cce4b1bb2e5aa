test_program(runtimes static_handler_plugin handler_plugin.cpp)
target_link_options(runtimes_static_handler_plugin PRIVATE -static-libstdc++)

# The warnings describe what these programs are for.
foreach(target runtimes_header_plugin runtimes_retried_new)
  target_compile_options(${target} PRIVATE -w)
endforeach()
