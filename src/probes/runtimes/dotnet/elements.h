/* Reads the types in an assembly's signatures and attributes. They may be anything. Nothing
 * here needs the runtime or the rest of the probe. */
#pragma once

#include "probes/abi/blob.h"
#include "probes/abi/dotnet_names.h"
#include "probes/runtimes/dotnet/clr.h"

enum {
    TYPE_NESTING_MOST = 64
};

/* These give 0 at the end. */
token blob_type(struct blob *blob);
/* Takes the first element of a type, past its modifiers. */
enum element blob_element(struct blob *blob);

/* False, with nothing left, if the type is nested more deeply than TYPE_NESTING_MOST. */
bool blob_skip_type(struct blob *blob);
/* From the value of an attribute that is given one type: its name, without those around it. */
void blob_attribute_type(struct blob value, char name[NAME_SIZE]);
