#pragma once

#include <stdbool.h>

/* Has the module that holds an address call `function` wherever it called its import `name`. */
bool import_replace(const void *address, const char *name, void *function);

/* The same in each module that does not import `unless` too. Only while modules are loaded. */
void imports_replace_unless(const char *name, void *function, const char *unless);

/* Add it from a constructor. It is told as each module is loaded, before that one's constructors.
 */
struct load_watch {
    void (*loaded)(void);
    struct load_watch *next;
};

void probe_watch_loads(struct load_watch *watch);
void probe_tell_of_load(void);

/* A handle for dlsym on the library whose file's name matches, or NULL. One that is being loaded is
 * not yet among what dlsym searches by default, and may never be. It then stays loaded for good.
 * Its constructors may run meanwhile, and so may the watches. */
void *library_named(const char *pattern);
