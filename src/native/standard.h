/* Classes of the C++ library whose members say little, and where their contents are. The members'
 * names are those of libstdc++ and of libc++. */
#pragma once

#include "native/types.h"

enum standard_kind {
    STANDARD_NONE,
    STANDARD_WRAPPER,  /* stands for `first` */
    STANDARD_OWNER,    /* `first` points to what it owns */
    STANDARD_OPTIONAL, /* holds `first` if `second` is set */
    STANDARD_VECTOR,   /* its items lie from `first` up to `second` */
    STANDARD_COUNTED,  /* `first` is its size */
};

/* The members' offsets are from the start of the whole. */
struct standard {
    enum standard_kind kind;
    struct member first, second;
};

/* Goes by the class's own name; the caller must see that its namespace is std. */
struct standard standard_of(const struct type *type);
