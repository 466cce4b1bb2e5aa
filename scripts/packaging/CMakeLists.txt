# What `cmake --install` and CPack deliver. The tree can be moved, so no file names its prefix, and
# the folders are fixed: the library finds the command at ../bin, and the command it at ../lib.
include(CMakePackageConfigHelpers)

add_library(puddle_optional INTERFACE)
target_compile_definitions(puddle_optional INTERFACE PUDDLE_OPTIONAL)
target_link_libraries(puddle_optional INTERFACE ${CMAKE_DL_LIBS})
set_target_properties(puddle_optional PROPERTIES EXPORT_NAME optional)
set_target_properties(puddle_preload PROPERTIES EXPORT_NAME puddle)
install(TARGETS puddle_preload puddle_optional EXPORT Puddle
        LIBRARY DESTINATION lib INCLUDES DESTINATION include)
install(FILES ${PROJECT_SOURCE_DIR}/include/puddle.h DESTINATION include)

if(PUDDLE_COMMAND)
  set_target_properties(puddle PROPERTIES EXPORT_NAME command)
  install(TARGETS puddle puddle-memcheck EXPORT Puddle RUNTIME DESTINATION bin)
endif()

configure_file(puddle.pc.in puddle.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/puddle.pc DESTINATION lib/pkgconfig)

write_basic_package_version_file(PuddleConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(EXPORT Puddle NAMESPACE Puddle:: FILE PuddleConfig.cmake DESTINATION lib/cmake/Puddle)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/PuddleConfigVersion.cmake DESTINATION lib/cmake/Puddle)

install(FILES ${PROJECT_SOURCE_DIR}/README.md DESTINATION share/doc/puddle)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/puddle)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME puddle)
set(CPACK_PACKAGE_CONTACT "The Puddle project" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_FILE_NAME puddle-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "Preload libpuddle.so into a program, or start it with `puddle run`, to learn
what it leaks, which blocks it overruns, and where it allocates.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libdebuginfod1 | libdebuginfod1t64") # libdw loads it on demand
include(CPack)
