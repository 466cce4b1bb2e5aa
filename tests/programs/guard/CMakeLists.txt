# Exported functions let the library name the frames by itself, wherever the command is missing.
# The compiler's warnings are off, since each describes what the program is for.
foreach(target guard_touch guard_roster guard_crowd guard_handlers)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  target_compile_options(${target} PRIVATE -w -fno-optimize-sibling-calls)
endforeach()
