/* Questions about C, C++ and Rust types in DWARF. */
#pragma once

#include "base/buffer.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    TYPES_MOST = 200000,
    TYPE_DEPTH_MOST = 32 /* of members within members, which damaged DWARF could make endless */
};

struct type {
    Dwarf_Die die;     /* without typedefs and qualifiers */
    int tag;           /* 0 for void */
    const char *name;  /* "" if it has none */
    const char *alias; /* the outermost typedef's name, or NULL */
    size_t size;       /* 0 if it is not known */
};

struct member {
    const char *name; /* NULL for a base class, or a struct or union with none */
    struct type type;
    size_t offset;
    unsigned shift, bits; /* of a bit field */
};

/* These follow abstract origins and specifications. An absent number is 0. */
const char *die_name(Dwarf_Die *die);
uint64_t die_number(Dwarf_Die *die, int attribute);
bool die_flag(Dwarf_Die *die, int attribute);

/* The file that an attribute numbers, or NULL. */
const char *die_file(Dwarf_Die *die, int attribute);

bool die_is_rust(Dwarf_Die *die);

/* The inside of a for statement. */
#define EACH_CHILD(child, parent)                \
    int lacks = dwarf_child((parent), &(child)); \
    !lacks;                                      \
    lacks = dwarf_siblingof(&(child), &(child))

/* Members within members can multiply without end. So from here type_of answers only so many times,
 * and then gives void; types_ran_out says whether that has happened. */
void types_begin(void);
bool types_ran_out(void);

/* The type of a parameter, member, function's result, or what another type is made of. */
struct type type_of(Dwarf_Die *die);
bool type_is_record(const struct type *type);
bool type_is_reference(const struct type *type);
/* Plain char, which is text where the signed and unsigned ones are small numbers. */
bool type_is_character(const struct type *type);
bool type_is_x87(const struct type *type);
/* False if the child of a record is not data that lies at a fixed place in it. */
bool type_member(Dwarf_Die *child, struct member *member);

/* A Rust enum with data is a record that has this one child. Each DW_TAG_variant in that has one
 * member, and they lie over the member that is their tag. */
bool type_variants(const struct type *type, Dwarf_Die *variants);
/* The first member among an entry's children: the tag of those, or the record of one variant. */
bool type_first_member(Dwarf_Die *parent, struct member *member);

/* As in shop::Order. This takes a search of its unit. */
void type_qualified_name(const struct type *type, struct buffer *name);
/* Replaces a record that is only declared by its definition in another unit, if there is one. */
void type_complete(struct type *type);
/* Whether the Itanium C++ ABI passes it as a pointer to a copy. */
bool type_is_nontrivial(const struct type *type);
