/* How values lie in memory, and how they are spelled. Nothing here loads a type or runs any of the
 * program's code. */
#pragma once

#include "probes/runtimes/dotnet/metadata.h"

/* types.c */

enum type_kind {
    KIND_REFERENCE, /* a place that holds an object, which says itself what it is */
    KIND_POINTER,
    KIND_PRIMITIVE,
    KIND_ENUM,
    KIND_STRUCT,
    KIND_CLASS,
    KIND_STRING,
    KIND_ARRAY,
};

struct field {
    const char *name;        /* a property's or captured parameter's, where it backs one */
    const struct type *type; /* NULL if it is not known */
    uint64_t offset;         /* in an enum, the member's value */
    bool is_shown;
};

struct value;
typedef void formatter(struct value_text *text, struct value value, int depth);

/* A type of the framework. Lists of them end with no name. */
struct known_type {
    const char *name;
    formatter *format_text;
    const char *field; /* for a speller that serves several */
};

struct type {
    enum type_kind kind;
    enum element element; /* of a primitive or enum */
    uint32_t size;        /* of a place that holds one; of an array, what precedes its elements */
    uint32_t rank;
    const char *name, *full_name;
    const struct type *item;        /* of an array or span */
    const struct known_type *known; /* if it is not spelled by its fields */
    const char *const *paths;       /* to fields of its fields that rules show; up to a NULL */
    bool is_flags, is_exception, hides_fields;
    uint32_t field_count;
    struct field fields[]; /* with those that it inherits */
};

extern __attribute__((visibility("hidden"))) const struct type reference_type;

void types_start(void);
/* These give NULL if the type is not known. */
const struct type *type_with(class_id class);
/* Takes a type from a signature. */
const struct type *type_declared(struct blob *blob, const struct module *module,
                                 const struct generics *of_class, const struct generics *of_method);
const struct field *field_named(const struct type *type, const char *name);
void types_forget(void);

/* shapes.c */

void shapes_add(class_id class);
/* Takes a struct or enum from a signature, and gives a loaded class that is laid out like it. */
class_id shape_declared(struct blob *blob, const struct module *module,
                        const struct generics *of_class, const struct generics *of_method);
bool class_is_value(class_id class);

/* to_string.c */

/* With no `type`, there is nothing there or nothing is known of it. */
struct value {
    const struct type *type;
    const unsigned char *at;
    bool is_doubtful; /* reached by a pointer that the program need never follow */
};

static inline object object_at(const void *place)
{
    object found;
    memcpy(&found, place, sizeof found);
    return found;
}

struct value value_of_object(object found);
/* The object that a reference leads to, unboxed; any other value as it is. */
struct value value_followed(struct value value);
struct value value_field(struct value value, const char *name);
/* Of a primitive or enum, else 0. */
int64_t value_integer(struct value value);

static inline int64_t integer_field(struct value value, const char *name)
{
    return value_integer(value_field(value, name));
}

/* A string's characters, or NULL for any other value. */
const char16_t *value_units(struct value value, size_t *count);
/* Gives the size of a string's start, or 0 for any other value. */
size_t value_text(struct value value, char *text, size_t room);
/* Copies memory that may not be there. */
bool read_safely(void *copy, const void *address, size_t size);
bool is_on_stack(const void *address);

void format_managed(struct value_text *text, struct value value, int depth);
void format_masked(struct value_text *text, struct value value);

enum secrecy {
    SECRECY_NONE,
    SECRECY_OF_TOKEN, /* by a name alone, which a lexer's tokens have too */
    SECRECY_FULL,
};

enum secrecy secrecy_of(const char *name);
void format_unless_secret(struct value_text *text, enum secrecy secrecy, struct value value,
                          int depth);
/* What a ref points to. */
void format_referred(struct value_text *text, enum secrecy secrecy, const struct type *type,
                     const void *address);
void format_characters(struct value_text *text, const void *units, size_t count, char quote);
/* Whether the value is a string such as "password", which makes the next one a secret. */
bool value_names_secret(struct value value);
/* Begins item `index` of a collection; false if it is not to be spelled. */
bool format_next_item(struct value_text *text, size_t index, size_t count, int depth);
/* An item that may be, or may name, a secret. `is_secret` starts false, and is for the next. */
void format_in_row(struct value_text *text, struct value item, int depth, bool *is_secret);
/* The items of a collection: in a row from `first`, unless it is a ring or reversed. */
struct items {
    struct value first;
    size_t count;
    size_t start, turn; /* of a ring: the index of its first item, and its size */
    bool is_reversed;
};

void format_items(struct value_text *text, struct items items, int depth);
/* The first element of an array, of which `count` gets the length. */
struct value array_start(struct value array, size_t *count);

/* scalars.c */

formatter format_primitive, format_enum;
extern __attribute__((visibility("hidden"))) const struct known_type known_scalars[];

/* collections.c */

extern __attribute__((visibility("hidden"))) const struct known_type known_collections[];
/* "Type: message" */
void format_thrown(struct value_text *text, struct value exception);
