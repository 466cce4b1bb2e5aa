# Another project, which uses the installed Puddle.
cmake_minimum_required(VERSION 3.18)
project(Consumer C)
find_package(Puddle 0.1 REQUIRED)

add_executable(linked main.c)
target_link_libraries(linked Puddle::puddle)

add_executable(optional main.c)
target_link_libraries(optional Puddle::optional)
