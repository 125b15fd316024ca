/* Name look-ups. Each is recorded as in progress first, since one may hang until the program is
 * killed, and again when its answer is known. */
#include "probes/system/internal.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>

struct lookup {
    const char *name;
    const struct sockaddr *address; /* in place of a name, to find the name of */
    size_t address_size;
    int error; /* an EAI_ value */
    const struct addrinfo *answers;
    const struct hostent *host;
    const char *found_name;
    struct held_event begun;
    struct system_work work;
};

#define NAMED(error) [-(error)] = #error

static void add_error(struct phrase *phrase, int error)
{
    static const char names[][sizeof "EAI_ADDRFAMILY"] = {
        NAMED(EAI_BADFLAGS), NAMED(EAI_NONAME), NAMED(EAI_AGAIN),      NAMED(EAI_FAIL),
        NAMED(EAI_NODATA),   NAMED(EAI_FAMILY), NAMED(EAI_SOCKTYPE),   NAMED(EAI_SERVICE),
        NAMED(EAI_MEMORY),   NAMED(EAI_SYSTEM), NAMED(EAI_ADDRFAMILY), NAMED(EAI_OVERFLOW)};
    if (error == EAI_INPROGRESS)
        phrase_add(phrase, TEXT("EAI_INPROGRESS"));
    else if (error < 0 && -error < (int)(sizeof names / sizeof *names))
        phrase_add(phrase, text_of(names[-error]));
    else if (error)
        phrase_add_number(phrase, "error ", error);
}

static void add_found(struct system_draft *draft, const struct sockaddr *address, size_t size)
{
    phrase_add(&draft->detail, draft->detail.size ? TEXT(" ") : NO_TEXT);
    draft_add_address(draft, &draft->detail, address, size, false);
}

static struct sockaddr_storage address_of(int family, const void *bytes)
{
    struct sockaddr_storage address = {.ss_family = (sa_family_t)family};
    if (family == AF_INET)
        memcpy(&((struct sockaddr_in *)&address)->sin_addr, bytes, sizeof(struct in_addr));
    else if (family == AF_INET6)
        memcpy(&((struct sockaddr_in6 *)&address)->sin6_addr, bytes, sizeof(struct in6_addr));
    return address;
}

/* An address comes once for each type of socket. */
static void add_answers(struct system_draft *draft, const struct lookup *lookup)
{
    for (const struct addrinfo *answer = lookup->answers; answer; answer = answer->ai_next)
        if (answer->ai_socktype == lookup->answers->ai_socktype)
            add_found(draft, answer->ai_addr, answer->ai_addrlen);
    const struct hostent *host = lookup->host;
    for (size_t i = 0; host && lookup->name && host->h_addr_list[i]; i++) {
        struct sockaddr_storage address = address_of(host->h_addrtype, host->h_addr_list[i]);
        add_found(draft, (struct sockaddr *)&address, sizeof address);
    }
    if (!lookup->name)
        phrase_add(&draft->detail, text_of(host ? host->h_name : lookup->found_name));
}

static void describe_aside(void *context)
{
    const struct lookup *lookup = context;
    struct system_draft *draft = lookup->work.draft;
    draft_begin(draft, &lookup->work.source, SYSTEM_NETWORK, "lookup");
    if (lookup->name)
        draft_add_name(draft, &draft->target, text_of(lookup->name));
    else
        draft_add_address(draft, &draft->target, lookup->address, lookup->address_size, false);
    add_error(&draft->error, lookup->error);
    if (!lookup->error)
        add_answers(draft, lookup);
}

static struct held_event record(struct lookup *lookup, int error)
{
    if ((!lookup->name && !lookup->address) || !work_begin(&lookup->work))
        return (struct held_event){0};
    lookup->error = error;
    probe_aside(describe_aside, lookup);
    struct held_event event = work_record_held(&lookup->work);
    work_end(&lookup->work);
    return event;
}

static void begin(struct lookup *lookup)
{
    lookup->begun = record(lookup, EAI_INPROGRESS);
}

static void withdraw(struct lookup *lookup)
{
    if (lookup->begun.record)
        lookup->begun.record->is_withdrawn = true;
    held_release(&lookup->begun);
}

static int end(struct lookup *lookup, int error)
{
    withdraw(lookup);
    lookup->begun = record(lookup, error);
    held_release(&lookup->begun);
    return error;
}

/* The older functions have errors of their own. */
static struct hostent *end_with_host(struct lookup *lookup, struct hostent *host, const int *cause)
{
    lookup->host = host;
    end(lookup, host                       ? 0
                : *cause == HOST_NOT_FOUND ? EAI_NONAME
                : *cause == TRY_AGAIN      ? EAI_AGAIN
                : *cause == NO_DATA        ? EAI_NODATA
                : *cause == NETDB_INTERNAL ? EAI_SYSTEM
                                           : EAI_FAIL);
    return host;
}

/* Given too little room, the program asks again. */
static int end_reentrant(struct lookup *lookup, int result, struct hostent *const *host,
                         const int *cause)
{
    if (result == ERANGE)
        withdraw(lookup);
    else
        end_with_host(lookup, result ? NULL : *host, cause);
    return result;
}

static void begin_reverse(struct lookup *lookup, struct sockaddr_storage *room, const void *bytes,
                          socklen_t size, int family)
{
    bool is_whole = size == (family == AF_INET ? sizeof(struct in_addr) : sizeof(struct in6_addr));
    *room = address_of(is_whole ? family : AF_UNSPEC, bytes);
    *lookup = (struct lookup){.address = (struct sockaddr *)room, .address_size = sizeof *room};
    begin(lookup);
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

PROBE_EXPORT int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                             struct addrinfo **answers)
{
    struct lookup lookup = {.name = name};
    begin(&lookup);
    int error = NEXT(getaddrinfo)(name, service, hints, answers);
    lookup.answers = error ? NULL : *answers;
    return end(&lookup, error);
}

PROBE_EXPORT int getnameinfo(const struct sockaddr *address, socklen_t size, char *name,
                             socklen_t name_room, char *service, socklen_t service_room, int flags)
{
    bool asks = name && name_room && !(flags & NI_NUMERICHOST);
    struct lookup lookup = {.address = asks ? address : NULL, size, .found_name = name};
    begin(&lookup);
    return end(&lookup,
               NEXT(getnameinfo)(address, size, name, name_room, service, service_room, flags));
}

PROBE_EXPORT struct hostent *gethostbyname(const char *name)
{
    struct lookup lookup = {.name = name};
    begin(&lookup);
    return end_with_host(&lookup, NEXT(gethostbyname)(name), &h_errno);
}

PROBE_EXPORT struct hostent *gethostbyname2(const char *name, int family)
{
    struct lookup lookup = {.name = name};
    begin(&lookup);
    return end_with_host(&lookup, NEXT(gethostbyname2)(name, family), &h_errno);
}

PROBE_EXPORT int gethostbyname_r(const char *name, struct hostent *room, char *text, size_t size,
                                 struct hostent **host, int *cause)
{
    struct lookup lookup = {.name = name};
    begin(&lookup);
    return end_reentrant(&lookup, NEXT(gethostbyname_r)(name, room, text, size, host, cause), host,
                         cause);
}

PROBE_EXPORT int gethostbyname2_r(const char *name, int family, struct hostent *room, char *text,
                                  size_t size, struct hostent **host, int *cause)
{
    struct lookup lookup = {.name = name};
    begin(&lookup);
    return end_reentrant(
        &lookup, NEXT(gethostbyname2_r)(name, family, room, text, size, host, cause), host, cause);
}

PROBE_EXPORT struct hostent *gethostbyaddr(const void *bytes, socklen_t size, int family)
{
    struct lookup lookup;
    struct sockaddr_storage address;
    begin_reverse(&lookup, &address, bytes, size, family);
    return end_with_host(&lookup, NEXT(gethostbyaddr)(bytes, size, family), &h_errno);
}

PROBE_EXPORT int gethostbyaddr_r(const void *bytes, socklen_t bytes_size, int family,
                                 struct hostent *room, char *text, size_t size,
                                 struct hostent **host, int *cause)
{
    struct lookup lookup;
    struct sockaddr_storage address;
    begin_reverse(&lookup, &address, bytes, bytes_size, family);
    return end_reentrant(
        &lookup, NEXT(gethostbyaddr_r)(bytes, bytes_size, family, room, text, size, host, cause),
        host, cause);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
