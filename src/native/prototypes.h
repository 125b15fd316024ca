/* The parameters and results of common library functions, from schema/prototypes.txt. */
#pragma once

#include "native/shapes.h"

struct prototype {
    struct text result, parameters; /* as the table has them */
    bool is_checked;                /* the symbol is the _chk form */
};

/* The name in the source: fopen for fopen64, printf for __printf_chk. */
struct text prototypes_plain_name(const char *symbol);
bool prototypes_find(const char *symbol, struct prototype *prototype);

/* As shape_value does. */
void prototype_shape_arguments(const struct prototype *prototype, struct shaper *shaper);
void prototype_shape_result(const struct prototype *prototype, struct shaper *shaper,
                            bool is_secret);
