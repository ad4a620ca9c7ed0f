# Defines corehum::corehum, the shared library, and corehum::corehum_static.

if(TARGET corehum::corehum)
  return()
endif()

# Resolving links first keeps /lib/cmake/corehum from giving the prefix / where /lib points to /usr/lib.
get_filename_component(_corehum_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_corehum_prefix "${_corehum_prefix}/../../.." ABSOLUTE)

add_library(corehum::corehum SHARED IMPORTED)
set_target_properties(corehum::corehum PROPERTIES
  IMPORTED_LOCATION "${_corehum_prefix}/lib/libcorehum.so.0"
  IMPORTED_SONAME libcorehum.so.0
  INTERFACE_INCLUDE_DIRECTORIES "${_corehum_prefix}/include")

add_library(corehum::corehum_static STATIC IMPORTED)
set_target_properties(corehum::corehum_static PROPERTIES
  IMPORTED_LOCATION "${_corehum_prefix}/lib/libcorehum.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_corehum_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;m;dl"
  INTERFACE_LINK_OPTIONS "LINKER:--gc-sections")

unset(_corehum_prefix)
