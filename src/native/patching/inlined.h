#pragma once

#include "native/patching/choice.h"
#include "native/patching/missing.h"

#include <elfutils/libdw.h>

/* Adds the chosen functions that a module's compiler inlined, anywhere or everywhere. */
void inlined_find(Dwarf *dwarf, const char *module, const struct choice *choice,
                  struct missing *missing);
