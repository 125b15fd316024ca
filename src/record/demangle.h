/* C++ names. This stands apart because libiberty's header has an xrealloc of its own. */
#pragma once

#include <stdbool.h>

/* Each is for the caller to free, or NULL if the name is not mangled. */
char *demangle_function(const char *symbol, bool with_parameters);
char *demangle_type(const char *mangled);
