# Joins page/ into one HTML text and writes it to OUTPUT as the bytes of a C initializer.
# Scripts share one scope, and each folder uses only those that are joined before it.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)

function(join result)
  set(joined "")
  foreach(pattern IN LISTS ARGN)
    file(GLOB files ${page}/${pattern})
    foreach(file IN LISTS files)
      file(READ ${file} text)
      string(APPEND joined "${text}\n")
    endforeach()
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

join(STYLES styles/*.css)
join(SCRIPTS base/*.js model/*.js views/*.js sections/*.js main.js)
file(READ ${page}/page.html template)
string(CONFIGURE "${template}" whole @ONLY)
string(HEX "${whole}" digits)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${digits}")
file(WRITE ${OUTPUT} "${bytes}\n")
