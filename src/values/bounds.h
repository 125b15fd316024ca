/* How much of a value is kept, and the mark of a cut. */
#pragma once

/* The marks for a value, or a part of one, that is missing. */
#define ELLIPSIS "\xe2\x80\xa6"
#define MASKED "<masked>"
#define ENVIRONMENT "<environment>"
#define UNREADABLE "<unreadable>"
#define OPTIMIZED_OUT "<optimized out>"

enum {
    VALUE_TEXT_MOST = 480, /* bytes of one value */
    STRING_MOST = 200,     /* bytes of one string in it */
    ITEMS_MOST = 12,       /* of one collection or object */
    NESTING_MOST = 3,
};
