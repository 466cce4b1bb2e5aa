# One static library per layer. Each links the layers that it may include: docs/architecture.md.
function(puddle_layer name)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.c)
  add_library(puddle_${name} STATIC ${sources})
  target_link_libraries(puddle_${name} PUBLIC puddle_settings ${ARGN})
endfunction()

puddle_layer(base)
puddle_layer(os puddle_base)
puddle_layer(options puddle_os)
puddle_layer(heap puddle_os)
puddle_layer(walls puddle_os)
puddle_layer(trace puddle_os)
puddle_layer(ledger puddle_os)
puddle_layer(snapshot puddle_options)
puddle_layer(text puddle_snapshot)
puddle_layer(suppress puddle_snapshot)
puddle_layer(core puddle_options puddle_heap puddle_walls puddle_trace puddle_ledger)
puddle_layer(scan puddle_core puddle_snapshot)
puddle_layer(debugger puddle_text puddle_walls) # of heap and core it takes only headers
puddle_layer(reporting puddle_scan puddle_text puddle_suppress)
puddle_layer(process puddle_reporting)

# Packing pairs of counters into vectors slows the fast paths, and leaves block addresses in
# registers where they would hide leaks.
target_compile_options(puddle_core PUBLIC -fno-tree-slp-vectorize)

# These run before it is safe to call libc (process/sanitized.h), and without optimisation a
# compiler clears even a small structure by memset.
set_source_files_properties(trace/exports.c process/bindings.c process/sanitized.c
                            PROPERTIES COMPILE_OPTIONS -O2)
