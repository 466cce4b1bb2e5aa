# A libgcc of its own, with which no program has registered frames.
target_link_libraries(unwind_witness_plugin PRIVATE puddle_trace -static-libgcc)
