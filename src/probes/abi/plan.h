/* How to capture one function's values. The recorder works that out from DWARF, as steps for the
 * probe and a template for itself (native/template.h). The probe only copies bytes, save for
 * strings, which it must check for secrets. */
#pragma once

#include "probes/abi/filter.h"

enum step_kind {
    STEP_COPY,   /* gives `size` bytes */
    STEP_FOLLOW, /* gives an enum following, then runs the next `size` steps on the pointer */
    STEP_IF,     /* the same for a flag, and the steps stay with the object */
    STEP_LENGTH, /* gives nothing; it is the length of the next string, or the end of the next items
                  */
    /* Gives an enum following and a count, and runs the next `size` steps on that many items. */
    STEP_ITEMS,
    /* As STEP_IF, if a tag of `item_size` bytes equals the length. One such step follows another.
     */
    STEP_CASE,
    /* Each of these gives a byte of enum string_outcome, or else a length and that many bytes. */
    STEP_C_STRING,
    STEP_COUNTED_STRING,
    STEP_BOUNDED_STRING, /* it may end sooner, at a NUL */
    STEP_CHARACTERS,     /* an array of `size` */
    STEP_LIBCXX_STRING,
};

enum step_source {
    FROM_REGISTERS, /* `at` is an offset in struct saved_registers */
    FROM_STACK,     /* from the first argument there */
    FROM_OBJECT,    /* from the pointer that is being followed */
    FROM_CONSTANT,  /* `at` is the value */
    FROM_X87,
};

enum step_flag {
    STEP_IS_SECRET = 1, /* gives nothing, but the string is masked wherever it is seen again */
    STEP_MAY_NAME_SECRET = 2, /* if it does, the values end here, and the rest are masked */
    STEP_COUNTS = 4,          /* the length is the number of items, not their end */
    STEP_IS_FIRST = 8,        /* of some cases */
    STEP_IS_DEFAULT = 16,     /* the last of them, which is taken if no other was */
};

enum following {
    FOLLOWED,
    FOLLOWED_NULL,
    FOLLOWED_UNREADABLE,
    FOLLOWED_EMPTY,
    FOLLOWED_IN_PART, /* there are more items */
    FOLLOWED_OTHER_CASE
};

enum string_outcome {
    STRING_NULL = 253,
    STRING_UNREADABLE,
    STRING_MASKED
};

struct plan_step {
    uint8_t kind, source, flags, most_items;
    uint16_t size, item_size;
    int64_t at;
};

enum {
    PLAN_MOST_STEPS = 400,
    PLAN_STRING_MOST = 208, /* a few bytes more than are shown */
    PLAN_STRING_ROOM = 1 + PLAN_STRING_MOST,
    PLAN_MOST_BYTES = RAW_MOST_PAYLOAD - sizeof(uint32_t),
};

/* A function with none of these need not be entered. */
#define FUNCTION_WATCHED (FUNCTION_TRACED | FUNCTION_LIBRARY | FUNCTION_STARTS | FUNCTION_RUNS)

struct plan_part {
    uint16_t first, count, most_bytes;
    bool exists;
};

/* The answer to RAW_ASK_PLAN. */
struct plan {
    probe_function function;
    /* gcc may split a function, and give its later part an entry too. Both have this hash. */
    uint32_t identity;
    bool is_later_part;
    /* The probe fills these in. */
    bool is_usual;      /* it is shown, and needs nothing more */
    bool is_unprepared; /* it was not built for calls */
    uintptr_t start;    /* of the function, or an import's slot */
    struct plan_part arguments, result;
    struct plan_step steps[];
};

/* RAW_ASK_SELECTION: the answer is a bool for each address of the file. */
enum {
    SELECTION_MOST = 480
};

struct selection {
    uint64_t count, addresses[SELECTION_MOST];
    struct raw_address file;
};

/* A record of RAW_VALUES is a word with a function's number and these, then what the steps gave.
 * The values that it lacks are masked. */
enum {
    VALUES_ARE_RESULT = 1,
    VALUES_ARE_CUT = 2, /* those that it lacks are unreadable instead */
    VALUES_SHIFT = 2,
};
