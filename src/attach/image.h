/* A file of code, open for all the processes that have mapped it. Addresses are the file's own. */
#pragma once

#include "attach/target.h"
#include "base/intern.h"
#include "base/map.h"

#include <elfutils/libdwfl.h>

struct image_symbol {
    uint64_t start, size;
    const char *name;
};

struct image {
    const char *path, *name; /* of the first module that it was opened for */
    int file;                /* or -1 */
    uint64_t mtime;          /* with the path, its name among `symbols` */
    Dwfl *session;
    Dwfl_Module *module; /* NULL unless it is an ELF file */
    Elf *elf;
    struct go_table *go;                /* or NULL */
    bool is_runtime;                    /* the C or C++ library, or the loader */
    bool is_static;                     /* a program with its C library inside */
    uint64_t end;                       /* of its segments */
    struct map rules;                   /* see rules.h */
    struct map names;                   /* by address */
    ARRAY(struct image_symbol) symbols; /* once one is needed */
};

struct observer {
    struct symbols *symbols;
    struct intern texts, files;
    ARRAY(char *) kept;
    ARRAY(struct image *) images;
};

/* Opens it if need be, and sets the module's bias. NULL if it is not an ELF file. */
struct image *image_of(struct target *target, struct target_module *module);
void image_free(struct image *image);
/* Has `symbols` take its file from us, whatever is at its path. */
void image_lend(const struct image *image, struct symbols *symbols);

/* Whether it is a part of the C library, its loader or the kernel's vDSO. */
bool image_is_of_libc(const struct image *image);
/* 0 if there is no such symbol. */
uint64_t image_symbol(struct image *image, const char *name);
/* The name of the symbol around an address, or "". */
const char *image_name_at(struct image *image, uint64_t address);
/* The start of the function around an address, even with no symbol; or 0. */
uint64_t image_function_start(struct image *image, uint64_t address);

/* image_file.c */

/* A descriptor for what a module was mapped from, or else for a copy of it; or -1. */
int image_file_open(const struct target *target, const struct target_module *module);

/* target.c */

struct mapping {
    uint64_t start, end, offset, device, inode;
    bool is_code;
    struct text path;
};

/* Takes a line of /proc/PID/maps. False at their end. */
bool mapping_take(const char **text, struct mapping *mapping);
