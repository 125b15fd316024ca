#include "record/demangle.h"

#include <libiberty/demangle.h>

char *demangle_function(const char *symbol, bool with_parameters)
{
    return cplus_demangle_v3(symbol, with_parameters ? DMGL_PARAMS | DMGL_RET_DROP : 0);
}

char *demangle_type(const char *mangled)
{
    return cplus_demangle_v3(mangled, DMGL_TYPES);
}
