# Exported functions let the library name the frames by itself, wherever the command is missing.
# The compiler's warnings are off, since each describes what the program is for.
get_directory_property(targets DIRECTORY .. BUILDSYSTEM_TARGETS)
list(FILTER targets INCLUDE REGEX "^misuse_")
foreach(target IN LISTS targets)
  set_target_properties(${target} PROPERTIES ENABLE_EXPORTS ON)
  target_compile_options(${target} PRIVATE -w -fno-optimize-sibling-calls)
endforeach()
