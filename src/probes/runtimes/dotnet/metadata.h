/* What assemblies say of their types and methods, and the names that C# gives them. */
#pragma once

#include "probes/core/value_text.h"
#include "probes/runtimes/dotnet/elements.h"

#include <limits.h>

extern __attribute__((visibility("hidden"))) struct com *clr;

static inline void *table_pointer(struct probe_table *table, uintptr_t key)
{
    return key ? (void *)probe_table_get(table, key) : NULL;
}

/* Makes a table's key of several words. */
static inline uintptr_t key_mix(uintptr_t key, uintptr_t more)
{
    uint64_t mixed = (key * 0x9e3779b97f4a7c15U + more) * 0xd6e8feb86659fd93U;
    return mixed ^ mixed >> 29;
}

/* text.c */

static inline bool is_high_surrogate(char16_t unit)
{
    return unit >> 10 == 0x36;
}

/* Gives the size. What does not fit in `room` with its NUL is left out. */
size_t utf8_of(char *text, size_t room, const char16_t *units, size_t count);
/* The same for units up to a zero. */
void name_of(char name[NAME_SIZE], const char16_t *units);
void utf16_of(char16_t units[NAME_SIZE], const char *text);
/* A copy that is never freed. */
const char *keep_text(const char *text);
const char *spelled(struct value_text *out);

static inline bool starts_with(const char *text, const char *start)
{
    return !strncmp(text, start, strlen(start));
}

/* images.c */

void images_start(void);
/* `flags` are the module's. NULL if the runtime must be asked instead. */
struct com *image_metadata(const uint8_t *image, uint32_t flags, const struct guid *interface);

/* modules.c */

enum interest {
    INTEREST_NONE,
    INTEREST_NAMES, /* rules are tried on its methods, some of which may tell of a run */
    INTEREST_CALLS,
};

struct module {
    module_id id;
    struct com *metadata;
    const char *name, *path; /* the second is empty unless it came from a file */
    bool is_own, shows_fields, is_gone;
    enum interest interest;
    struct symbols *_Atomic symbols;
};

/* NULL if the runtime cannot say. */
struct module *module_with(module_id id);
void module_forget(module_id id);

/* A type that a module defines or refers to. Each name is empty if the token is bad. */
void type_name(const struct module *module, token type, char name[NAME_SIZE]);
/* The type that it is nested in, or 0. */
token type_outside(const struct module *module, token type);
bool type_extends(const struct module *module, token type, const char *base);

/* The whole file, mapped, or NULL. Give it back with probe_unmap. */
const void *map_file(const char *path, size_t *size);
bool file_holds(const char *path, const void *bytes, size_t count);

/* Where its portable PDB would be. False if it did not come from a file. */
bool module_symbols_path(const struct module *module, char path[PATH_MAX]);
bool module_has_symbols(const struct module *module);

/* interest.c */

enum interest interest_in(const struct module *module);

/* symbols.c */

/* Where a method begins in its source, if the module has a portable PDB beside it. */
void find_source(struct module *module, token method, struct function_facts *facts);
/* After that: the line of an offset in its IL, or 0 if that is not in this file. */
uint32_t find_line(const struct module *module, token method, uint32_t offset, const char *file);

/* signature.c */

struct signature {
    char name[NAME_SIZE];
    token type;
    bool has_this;
    uint32_t generic_count, parameter_count;
    struct blob types; /* the result's, then each parameter's */
};

bool signature_of(const struct module *module, token method, struct signature *signature);
/* Counts from 0. Gives the parameter's flags. */
uint32_t parameter_name(const struct module *module, token method, uint32_t index,
                        char name[NAME_SIZE]);

/* names.c */

enum {
    GENERICS_MOST = 16
};

struct primitive {
    const char *name, *keyword;
    uint32_t size;
};

extern __attribute__((visibility("hidden"))) const struct primitive primitives[ELEMENT_OBJECT + 1];
/* 0 if it is no such type. */
enum element primitive_named(const char *name);

/* What a class's or method's type parameters stand for; 0 where that is not known. */
struct generics {
    uint32_t count;
    class_id items[GENERICS_MOST];
};

struct class_facts {
    struct module *module;
    token token;
    class_id parent;
    struct generics generics;
};

/* False for an array or a pointer. */
bool class_facts(class_id class, struct class_facts *facts);
/* Whether it is or holds the stand-in for any reference type, in code that several instances of a
 * generic share. */
bool class_is_shared(class_id class);
void format_class(struct value_text *text, class_id class);
/* With no `generics`, nothing is spelled of its type parameters. */
void format_definition(struct value_text *text, const struct module *module, token type,
                       const struct generics *generics, bool with_namespace);

struct method_facts {
    struct module *module;
    token token;
    struct generics of_class, of_method;
};

/* The name as it is shown, or a plain one with no type arguments or parameters. */
void format_method(struct value_text *text, const struct method_facts *method, bool is_plain);

/* machines.c: the types that the compiler makes of async methods and iterators */

enum machine_kind {
    MACHINE_NONE,
    MACHINE_ASYNC,
    MACHINE_ITERATOR
};

/* The MoveNext that holds a method's body. */
enum machine_kind machine_of(const struct module *module, token method, token *body);
/* The other way round, from the machine's type. */
enum machine_kind machine_origin(const struct module *module, token type, token *method);
