/* What is mapped where. The loader's list has a lock, which a signal handler may have interrupted,
 * so this comes from the kernel's. */
#pragma once

#include "probes/core/probe.h"

#include <link.h>

/* How far the patching of a module has come. */
enum patching {
    PATCHING_AHEAD,
    PATCHING_CALLS,
    PATCHING_DONE
};

/* An ELF file, or a stretch of generated code. */
struct module {
    struct module *next;
    uintptr_t bias, low;
    _Atomic uintptr_t high;                  /* 0 once it is unloaded */
    uintptr_t readable_end;                  /* all from `low` to here is readable */
    const uint8_t *frame_index, *frames_end; /* .eh_frame_hdr or NULL, and the end of its segment */
    uint64_t frame_index_start;              /* its first bytes */
    bool is_runtime;                         /* the C or C++ library, or the loader */
    bool is_interpreter;                     /* or the code that one has generated */
    bool is_probe;
    bool is_permanent; /* it cannot be unloaded */
    uint64_t key;      /* of its file, the same in every process */
    enum patching patching;
    const struct site *only_site; /* for code with no file */
    struct raw_address file;      /* a path in brackets is only a name */
};

/* One that was found before, or NULL. */
struct module *module_known(uintptr_t address);
/* NULL if there is no code at the address. Call it with the process's lock. */
struct module *module_of_code(uintptr_t address);
/* Finds those that are loaded now, before a sandbox takes away the means. */
void modules_learn_all(void);
/* The loaded segment that holds all these bytes, or NULL. */
const ElfW(Phdr) * module_segment(const struct dl_phdr_info *info, uintptr_t address, size_t size);
uintptr_t module_first_code(const struct dl_phdr_info *info);
/* 0 if nothing is mapped at the address. Call it with the lock too. */
uintptr_t mapping_start(uintptr_t address);
/* The size of a question about `module->file`. */
size_t module_file_size(const struct module *module);

/* Forgets the keys of this table that lie in a module, when that is unloaded. */
void modules_watch(struct probe_table *table);
/* These addresses may no longer be readable. */
void modules_distrust(uintptr_t low, uintptr_t high);

/* How many modules have been found to be gone. */
extern __attribute__((visibility("hidden"))) _Atomic uint32_t modules_age;
