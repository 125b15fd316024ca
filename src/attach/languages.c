#include "attach/language.h"

const struct language *const languages[] = {
    NULL,
};
