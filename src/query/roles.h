/* Whose code a function is. A trace does not say, but its name and its file do: the rule is in
 * schema/rules/frames.json. */
#pragma once

#include "query/call.h"

enum role {
    ROLE_OWN = 1,
    ROLE_WRAPPER,  /* the program's own, but it only passes a request on */
    ROLE_LOGGER,   /* the program's own or a library's: it prints what its caller has to say */
    ROLE_PACKAGE,  /* a library that was installed, or code with no source */
    ROLE_STANDARD, /* the language's runtime or library */
};

struct roles;
void roles_free(struct roles *roles);

enum role query_role(struct db *db, const struct call *call);
/* Whether a file lies outside the places where libraries are installed. It may be NULL. */
bool query_file_is_own(struct db *db, const char *file);
/* Whether its name alone makes it a library's, as with std::sort. */
bool query_name_is_library(struct db *db, const struct function *function);

enum deed {
    DEED_OUTPUT,
    DEED_SYSTEM /* a logger that opens its file does so on its own account */
};

/* The nearest frame of the program's own code, among a call and those around it. With no such frame
 * it is the nearest of a package, or else the call itself. False if there is no such call. */
bool query_own_call(struct db *db, int64_t id, enum deed deed, struct call *own);
