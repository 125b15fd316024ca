/* An interpreter's C API is found at run time, so that one probe serves every version and needs no
 * headers. A list of X(result, name, parameters) gives both a struct's members and their lookup. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define API_FUNCTION(result, name, parameters) result(*name) parameters;

/* Gives whether it is there. `library` is a handle for dlsym. */
#define API_FIND(library, api, name) !!(*(void **)&(api).name = dlsym(library, #name))
