/* A lexer's token is told from a credential by its spelling: an object of a type such as Token,
 * that says what kind it is or where it was found, or that shows nothing at all. */
#include "probes/core/value_text.h"

static bool has_any(const char *text, const char *const *parts)
{
    while (*parts && !strcasestr(text, *parts))
        parts++;
    return *parts;
}

static bool has_field(const char *fields, const char *name)
{
    for (const char *at = fields; (at = strcasestr(at, name)); at++)
        if (at > fields && strchr("{@ ", at[-1]) && at[strlen(name)] &&
            strchr(":=", at[strlen(name)]))
            return true;
    return false;
}

bool spells_lexeme(const struct value_text *value)
{
    static const char *const telling[] = {"kind",      "type",       "typ", "ttype", "line",
                                          "lineno",    "column",     "col", "pos",   "offset",
                                          "start_pos", "start_mark", NULL};
    static const char *const of_credentials[] = {
        "auth",   "access", "refresh", "bearer", "session",    "api",  "jwt", "csrf",
        "secret", "expir",  "scope",   "user",   "credential", MASKED, NULL};
    char text[sizeof value->text + 1];
    *(char *)mempcpy(text, value->text, value->size) = '\0';
    const char *type = text + strspn(text, "[#<");
    if (type > text && (!strncmp(type, "struct ", 7) || !strncmp(type, "data ", 5)))
        type = strchr(type, ' ') + 1;
    const char *fields = type + strcspn(type, "{ '\"(");
    const char *token = strcasestr(type, "tok");
    if (!token || token > fields || (*fields != '{' && *fields != ' ') ||
        has_any(text, of_credentials))
        return false;
    for (const char *const *name = telling; *name; name++)
        if (has_field(fields, *name))
            return true;
    return !strcmp(fields, "{" ELLIPSIS "}");
}
