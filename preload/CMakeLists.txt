file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(puddle_preload SHARED ${sources})
set_target_properties(puddle_preload PROPERTIES OUTPUT_NAME puddle
                                                LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# The compiler must not reason about malloc inside malloc, and syscall() must be able to jump.
target_compile_options(puddle_preload PRIVATE -fno-builtin -O2 -U_FORTIFY_SOURCE)
# Lazy binding would run the loader, on a large frame, in the middle of malloc.
target_link_options(puddle_preload PRIVATE
  LINKER:-z,now,-z,relro,-z,noexecstack,-z,defs,-z,nodelete
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/hidden.map,--gc-sections,--as-needed)
set(THREADS_PREFER_PTHREAD_FLAG ON)
find_package(Threads REQUIRED)
target_link_libraries(puddle_preload PRIVATE puddle_process Threads::Threads)
