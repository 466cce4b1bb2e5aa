test_program(verdict static_leak leak.c)
target_link_options(verdict_static_leak PRIVATE -static)
