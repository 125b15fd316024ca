/* Reads the bytes of .NET's metadata, as in ECMA-335, II.23. They may be anything. */
#pragma once

#include <stdint.h>

struct blob {
    const uint8_t *at, *end;
};

/* As much of that part as there is. */
struct blob blob_part(struct blob whole, uint64_t offset, uint64_t size);

/* These give 0 at the end. */
uint8_t blob_byte(struct blob *blob);
uint32_t blob_number(struct blob *blob);
