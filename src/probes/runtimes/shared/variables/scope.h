/* How a runtime shows its frames and objects to the code that looks for changes in them. */
#pragma once

#include "probes/core/changes.h"
#include "probes/core/lines.h"
#include "probes/runtimes/shared/script_values.h"
#include "probes/runtimes/shared/variables/identities.h"
#include "probes/runtimes/shared/variables/mentions.h"

/* No runtime has this value. */
#define ABSENT ((script_value)16)

enum shape {
    SHAPE_NONE,   /* it has no identity, and nothing is known of what is in it */
    SHAPE_FIXED,  /* it never changes, but may be filled anew once nothing holds it */
    SHAPE_CLOSED, /* only the fields that a statement names are looked at */
    SHAPE_SUMMED, /* `count` tells that it has changed, but not where */
    SHAPE_LIST,
    SHAPE_MAP,
    SHAPE_RECORD, /* its members are fields */
};

/* The count of an object that is in the middle of being changed. */
#define COUNT_UNKNOWN SIZE_MAX

struct slot {
    const char *name; /* interned; NULL for one of the interpreter's own */
    bool is_parameter;
    bool is_shared; /* other frames may have it too */
    bool is_outer;  /* it belongs to another, so it has a value from the start */
    uint16_t depth; /* these two are the runtime's */
    int offset;
};

/* The variables of a function. */
struct layout {
    const struct statements *statements;
    const struct file_lines *lines;
    uint64_t unset; /* the print of a variable that has had no value yet, such as nil */
    uint32_t first_line;
    bool has_namespace; /* its stores go there, whatever slots it has */
    bool is_resumable;
    int count;
    struct slot slots[];
};

/* A frame that is running, or is calling one that is. */
struct scope {
    const struct objects *objects;
    const struct frames *frames;
    const struct layout *layout;
    const void *frame;
    size_t level; /* greater in a frame that it calls */
    size_t age;   /* changes when objects are moved, and so have other prints */
};

/* What keeps a variable that has no slot: a module, say. */
struct holder {
    enum variable_kind kind;
    script_value object; /* borrowed; or ABSENT */
    const char *name;    /* by which it has it */
};

/* Of a slot that is shared: what all who have it know it by. Both may be 0. */
struct sharing {
    uint64_t owner;
    uintptr_t cell; /* an address of its own */
};

/* How a frame's variables are read. What is said of struct objects holds here too. */
struct frames {
    /* 0 for a slot that is empty. */
    void (*print_slots)(const struct scope *scope, uint64_t *prints);
    script_value (*slot_value)(const struct scope *scope, int slot);
    struct sharing (*sharing)(const struct scope *scope, int slot);
    /* The value of any other name, and where it was found or would be stored. */
    script_value (*named_value)(const struct scope *scope, const char *name, bool stores,
                                struct holder *holder);
};

/* None of these may run the program's code. Each value that they give is held until `release`, and
 * may be ABSENT. A print is never 0, and changes when a value is replaced by another. */
struct objects {
    const struct language *language;
    void (*release)(script_value value);
    /* Holds an object that has not died yet. Gives ABSENT if it is about to. */
    script_value (*hold)(script_value object);
    /* If so, an object that was not held is safe only if a path still leads to it. */
    bool (*needs_path)(void);
    uint64_t (*print)(script_value value);
    bool has_accessors; /* a field in a path may be a call of a method */

    /* `address` gets what its identity goes by. */
    enum shape (*shape_of)(script_value value, uintptr_t *address);
    size_t (*count)(script_value object, enum shape shape);
    /* Goes through the members from a position on. In a list that is an index. */
    void (*visit)(script_value object, enum shape shape, size_t first, item_visitor *visitor,
                  void *context);
    /* The position that a map's next key would get, or COUNT_UNKNOWN. */
    size_t (*extent)(script_value map);
    /* `holder` gets the kind of the field, and the name that it is kept under. */
    script_value (*field)(script_value object, const char *name, bool stores,
                          struct holder *holder);
    /* For a key that `visit` gave of a record. It has no size if the field is not to be shown. */
    void (*field_name)(script_value key, struct word *name);
    script_value (*element)(script_value sequence, size_t index);
    /* `is_known` becomes false if the key cannot be looked for. */
    script_value (*entry)(script_value map, script_value key, bool *is_known);

    script_value (*literal)(const struct term *term);
    script_value (*tuple)(const script_value *parts, int count);
    bool (*integer_of)(script_value value, int64_t *number);
};
