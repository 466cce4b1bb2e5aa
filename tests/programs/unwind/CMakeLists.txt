# A libgcc of its own, with which no program has registered frames.
target_link_libraries(unwind_witness_plugin PRIVATE puddle_trace -static-libgcc)

test_program(unwind no_index_plugin plain_plugin.c)
target_link_options(unwind_no_index_plugin PRIVATE LINKER:--no-eh-frame-hdr)
test_program(unwind debug_frame_plugin plain_plugin.c)
target_compile_options(unwind_debug_frame_plugin PRIVATE -fno-asynchronous-unwind-tables
                       -fno-unwind-tables)
target_link_libraries(unwind_odd_frames PRIVATE gcc_s)
