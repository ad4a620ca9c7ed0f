cmake_minimum_required(VERSION 3.16)
project(corehum_examples C)

find_package(corehum 0.1 REQUIRED)

add_executable(stream stream.c)
target_link_libraries(stream PRIVATE corehum::corehum)

add_executable(window window.c)
target_link_libraries(window PRIVATE corehum::corehum_static)
