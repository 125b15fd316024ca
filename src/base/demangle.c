#include "base/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdlib.h>

/* Each back reference can double a name, so a short symbol can stand for an endless one. */
enum {
    LONGEST_NAME = 64 << 10
};

struct demangling {
    struct buffer *name;
    jmp_buf too_long;
};

static void add_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;
    if (demangling->name->size + size > LONGEST_NAME)
        longjmp(demangling->too_long, 1);
    buffer_add(demangling->name, (struct text){piece, size});
}

static bool demangle_into(struct buffer *name, const char *symbol, int options)
{
    struct demangling demangling = {.name = name};
    if (setjmp(demangling.too_long))
        return false;
    /* Rust's older symbols are valid C++ ones too. */
    name->size = 0;
    if (rust_demangle_callback(symbol, options, add_piece, &demangling))
        return true;
    name->size = 0;
    return cplus_demangle_v3_callback(symbol, options, add_piece, &demangling);
}

static struct text demangle_as(struct text symbol, struct buffer *scratch, int options)
{
    if (!(options & DMGL_TYPES) && !text_starts(symbol, TEXT("_Z")) &&
        !text_starts(symbol, TEXT("_R")))
        return symbol;
    char *string = text_copy(symbol);
    bool is_mangled = demangle_into(scratch, string, options | DMGL_ANSI);
    free(string);
    return is_mangled ? buffer_text(scratch) : symbol;
}

struct text demangle(struct text symbol, struct buffer *scratch)
{
    return demangle_as(symbol, scratch, 0);
}

struct text demangle_signature(struct text symbol, struct buffer *scratch)
{
    return demangle_as(symbol, scratch, DMGL_PARAMS | DMGL_RET_DROP);
}

struct text demangle_type(struct text type, struct buffer *scratch)
{
    return demangle_as(type, scratch, DMGL_TYPES);
}
