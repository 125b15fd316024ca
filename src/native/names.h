/* Symbols as a programmer would write them. */
#pragma once

#include "base/buffer.h"

/* Adds a function's name. One of the C++ library has no template arguments, which would fill the
 * screen, so that all its instances are one function. */
void native_name(struct buffer *name, const char *symbol, struct buffer *scratch);
/* Adds a C++ function's whole name, with its parameters. */
void native_signature(struct buffer *name, const char *symbol, struct buffer *scratch);
bool native_name_is_standard(struct text name);
/* Whether a library's function is one that the program prints with. */
bool native_name_prints(const char *name);
