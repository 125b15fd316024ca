#pragma once

#include <stdbool.h>

/* Has the module that holds an address call `function` wherever it called its import `name`. */
bool import_replace(const void *address, const char *name, void *function);
