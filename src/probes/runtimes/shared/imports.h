#pragma once

#include <stdbool.h>

/* Has the module that holds an address call `function` wherever it called its import `name`. */
bool import_replace(const void *address, const char *name, void *function);

/* If set, it is called as each module is loaded, before the module's constructors. */
extern __attribute__((visibility("hidden"))) void (*probe_on_load)(void);
