find_package(PkgConfig REQUIRED)
pkg_check_modules(format_libraries REQUIRED IMPORTED_TARGET jansson mxml libprotobuf-c zlib)
find_program(PROTOC_C protoc-c REQUIRED)

add_custom_command(OUTPUT profile.pb-c.c profile.pb-c.h
  COMMAND ${PROTOC_C} --proto_path=${CMAKE_CURRENT_SOURCE_DIR} --c_out=. profile.proto
  DEPENDS profile.proto)

file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS page/*)
add_custom_command(OUTPUT page_bytes.inc
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=page_bytes.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed_page.cmake
  DEPENDS embed_page.cmake ${page_sources})

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(puddle_formats STATIC ${sources} profile.pb-c.c page_bytes.inc)
target_include_directories(puddle_formats SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(puddle_formats PUBLIC puddle_text puddle_suppress PkgConfig::format_libraries)
