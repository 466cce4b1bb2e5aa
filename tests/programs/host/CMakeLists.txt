# One source built again under another name, with the given definitions.
function(host_variant name source)
  test_program(host ${name} ${source})
  target_compile_definitions(host_${name} PRIVATE ${ARGN})
endfunction()

host_variant(second_plugin first_plugin.c KEEPER=keep_other KEPT_SIZE=200)
host_variant(static_throwing_plugin throwing_plugin.cpp)
host_variant(only_new some_operators.cpp ONLY_NEW)
host_variant(static_operators some_operators.cpp NEITHER)
host_variant(fixed_address verdicts.cpp)
target_link_options(host_static_throwing_plugin PRIVATE -static-libstdc++)
target_link_options(host_static_operators PRIVATE -static-libstdc++)
target_link_options(host_fixed_address PRIVATE -no-pie)

set_target_properties(host_first_plugin PROPERTIES BUILD_RPATH "$ORIGIN/near")
set_target_properties(host_loader PROPERTIES BUILD_RPATH "$ORIGIN")
target_link_options(host_first_plugin PRIVATE LINKER:--enable-new-dtags)
target_link_options(host_loader PRIVATE LINKER:--enable-new-dtags)
target_link_libraries(host_findings PRIVATE host_first_plugin)
set_target_properties(host_loader host_sanitizer_calls PROPERTIES ENABLE_EXPORTS ON)

# Lazy binding would save every register on the stack that is being measured.
target_link_options(host_small_stacks PRIVATE LINKER:-z,now)

# The compiler's warnings are off, since they describe what the programs are for.
get_directory_property(from_files DIRECTORY .. BUILDSYSTEM_TARGETS)
get_directory_property(variants BUILDSYSTEM_TARGETS)
list(FILTER from_files INCLUDE REGEX "^host_")
foreach(target IN LISTS from_files variants)
  target_compile_options(${target} PRIVATE -w $<$<COMPILE_LANGUAGE:CXX>:-fsized-deallocation>)
endforeach()
add_custom_target(host_programs DEPENDS ${from_files} ${variants})

# Valgrind 3.19 cannot find inlined functions in Clang's DWARF 5, and this one's rules name them.
target_compile_options(host_findings PRIVATE $<$<C_COMPILER_ID:Clang>:-gdwarf-4>)
