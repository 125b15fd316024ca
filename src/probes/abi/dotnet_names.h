/* Turns the names that the C# compiler makes up back into those of the source. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    NAME_SIZE = 512
};

/* Takes "`2" off a name, and gives the number. */
uint32_t cut_arity(char *name);
/* These change a name in place, and give it. A type's is without those of the types around it. */
char *restore_type_name(char *name, bool with_namespace);
char *restore_method_name(char name[NAME_SIZE]);
