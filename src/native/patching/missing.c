#include "native/patching/missing.h"

enum {
    NAMES_SIZE = 3000 /* in one notice */
};

static const char *const notices[REFUSAL_COUNT] = {
    [REFUSAL_INLINED] = "functions not traced, since they were inlined away",
    [REFUSAL_PARTLY_INLINED] = "functions traced only where they were not inlined",
    [REFUSAL_DIRECT_ONLY] =
        "functions traced only in direct calls, since their entries allow no patch",
    [REFUSAL_SHORT] = "functions not traced, since they are too short to patch",
    [REFUSAL_JUMPED_INTO] = "functions not traced, since a jump leads to where the patch would be",
    [REFUSAL_UNMOVABLE] =
        "functions not traced, since a patch cannot move their first instructions",
    [REFUSAL_NO_UNWINDING] = "functions not traced, since a patch needs their unwind information",
    [REFUSAL_SEES_CALLER] = "functions not traced, since a patch would hide their caller from them",
    [REFUSAL_RUNTIME] = "functions not traced, since their language's runtime allows no patches",
    [REFUSAL_POINTER] = "library functions not traced where they are called through a pointer",
};

void missing_add(struct missing *missing, enum refusal refusal, const char *name)
{
    intern_add(refusal ? &missing->refused[refusal] : &missing->patched, text_of(name));
}

static bool has_own_code(const struct missing *missing, struct text name)
{
    bool is_found = intern_find(&missing->patched, name);
    for (enum refusal refusal = REFUSAL_DIRECT_ONLY; refusal < REFUSAL_POINTER; refusal++)
        is_found |= intern_find(&missing->refused[refusal], name) != 0;
    return is_found;
}

/* Each module speaks for itself, and another may have the function after all. */
static bool stands(const struct missing *missing, enum refusal refusal, struct text name)
{
    bool is_patched = intern_find(&missing->patched, name);
    return refusal == REFUSAL_INLINED ? !has_own_code(missing, name)
           : refusal == REFUSAL_PARTLY_INLINED
               ? is_patched || intern_find(&missing->refused[REFUSAL_DIRECT_ONLY], name)
               : refusal != REFUSAL_POINTER || !is_patched;
}

void missing_report(const struct missing *missing, struct pool *pool)
{
    struct buffer list = {0};
    for (enum refusal refusal = REFUSAL_INLINED; refusal < REFUSAL_COUNT; refusal++) {
        const struct intern *names = &missing->refused[refusal];
        struct raw_note note = {.kind = NOTE_NOTICE};
        list.size = 0;
        for (uint32_t id = 1; id <= names->ends.count; id++) {
            struct text name = intern_text(names, id);
            if (!stands(missing, refusal, name))
                continue;
            if (list.size + name.size < NAMES_SIZE)
                buffer_printf(&list, "%s%s", list.size ? ", " : "", name.data);
            note.a++;
        }
        if (note.a)
            recorder_note(pool, note, notices[refusal], buffer_string(&list));
    }
    buffer_free(&list);
}

void missing_free(struct missing *missing)
{
    intern_free(&missing->patched);
    for (size_t i = 0; i < REFUSAL_COUNT; i++)
        intern_free(&missing->refused[i]);
}
