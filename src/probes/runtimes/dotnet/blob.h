/* Reads the bytes of an assembly's metadata, as in ECMA-335, II.23. They may be anything. Nothing
 * here needs the runtime or the rest of the probe. */
#pragma once

#include "probes/runtimes/dotnet/clr.h"

enum {
    NAME_SIZE = 512,
    TYPE_NESTING_MOST = 64
};

struct blob {
    const uint8_t *at, *end;
};

/* As much of that part as there is. */
struct blob blob_part(struct blob whole, uint64_t offset, uint64_t size);

/* These give 0 at the end. */
uint8_t blob_byte(struct blob *blob);
uint32_t blob_number(struct blob *blob);
token blob_type(struct blob *blob);
/* Takes the first element of a type, past its modifiers. */
enum element blob_element(struct blob *blob);

/* False, with nothing left, if the type is nested more deeply than TYPE_NESTING_MOST. */
bool blob_skip_type(struct blob *blob);
/* From the value of an attribute that is given one type: its name, without those around it. */
void blob_attribute_type(struct blob value, char name[NAME_SIZE]);
