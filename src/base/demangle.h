/* C++ and Rust symbols as their source spells them. */
#pragma once

#include "base/buffer.h"

/* The name without its parameter list, in `scratch`; or `symbol` itself if it is not mangled. */
struct text demangle(struct text symbol, struct buffer *scratch);
