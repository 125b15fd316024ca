/* Types of the C++ and Rust libraries whose members say little, and where their contents are. The
 * members' names are those of libstdc++, libc++ and Rust's own. */
#pragma once

#include "native/types.h"

enum standard_kind {
    STANDARD_NONE,
    STANDARD_WRAPPER,  /* stands for `first` */
    STANDARD_OWNER,    /* `first` points to what it owns */
    STANDARD_OPTIONAL, /* holds `first` if `second` is set */
    STANDARD_VECTOR,   /* its items lie from `first` up to `second` */
    STANDARD_SLICE,    /* it has `second` items from `first` on */
    STANDARD_TEXT,     /* likewise, and they are bytes of a string */
    STANDARD_COUNTED,  /* `first` is its size */
};

/* The members' offsets are from the start of the whole. */
struct standard {
    enum standard_kind kind;
    struct member first, second;
};

/* Goes by the class's own name; the caller must see that it is the library's. */
struct standard standard_of(const struct type *type);
/* The type of the items of a vector or a slice. */
struct type standard_item(const struct type *type, const struct standard *standard);
/* For a type of a Rust program. */
bool standard_is_rusts(const char *qualified_name);
