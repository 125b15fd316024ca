/* C++ and Rust symbols as their source spells them. */
#pragma once

#include "base/buffer.h"

/* The name without its parameter list, in `scratch`; or `symbol` itself if it is not mangled. */
struct text demangle(struct text symbol, struct buffer *scratch);
/* The same with the parameter list, and for the name in a C++ type_info. */
struct text demangle_signature(struct text symbol, struct buffer *scratch);
struct text demangle_type(struct text type, struct buffer *scratch);
