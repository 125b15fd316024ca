/* A method that is optimised from its first call may recur through tail calls without end, and must
 * then keep them. This follows them through the IL to see that they cannot lead back.
 *
 * Instructions are not decoded. Any bytes that look like a call before a `ret` are taken for one,
 * which can only make the answer more careful. */
#include "probes/runtimes/dotnet/dotnet.h"

enum {
    IL_CALL = 0x28,
    IL_RETURN = 0x2a,
    IL_CALL_VIRTUAL = 0x6f,
    CALLS_FOLLOWED = 64,
};

struct search {
    const struct module *module;
    token start;
    int followed;
};

static bool may_lead_back(struct search *search, token method);

static bool callee_may_lead_back(struct search *search, token callee, bool is_virtual)
{
    struct com *metadata = search->module->metadata;
    char16_t units[NAME_SIZE];
    char name[NAME_SIZE];
    uint32_t flags = 0, count;
    token type = 0;
    if (++search->followed > CALLS_FOLLOWED ||
        ((callee & TOKEN_TABLE) == TOKEN_METHOD_SPEC &&
         !COM(metadata, META_GET_METHOD_SPEC_PROPS, callee, &callee, NULL, NULL)))
        return true;
    if ((callee & TOKEN_TABLE) == TOKEN_METHOD_DEF)
        return callee == search->start ||
               !COM(metadata, META_GET_METHOD_PROPS, callee, NULL, NULL, 0, NULL, &flags, NULL,
                    NULL, NULL, NULL) ||
               (is_virtual && flags & METHOD_IS_VIRTUAL) || may_lead_back(search, callee);
    /* Another assembly comes back through a delegate. A generic type's instance may be this one's.
     */
    if (!COM(metadata, META_GET_MEMBER_REF_PROPS, callee, &type, units, NAME_SIZE, &count, NULL,
             NULL))
        return true;
    name_of(name, units);
    return (type & TOKEN_TABLE) != TOKEN_TYPE_REF || !strcmp(name, "Invoke");
}

static bool may_lead_back(struct search *search, token method)
{
    const uint8_t *body = NULL;
    uint32_t size = 0;
    if (!COM(clr, INFO_GET_IL_FUNCTION_BODY, search->module->id, method, &body, &size) || !body)
        return true;
    for (uint32_t at = 0; at + 1 + sizeof(token) < size; at++) {
        token callee;
        memcpy(&callee, body + at + 1, sizeof callee);
        token table = callee & ~(token)TOKEN_ROW;
        if ((body[at] == IL_CALL || body[at] == IL_CALL_VIRTUAL) &&
            body[at + 1 + sizeof callee] == IL_RETURN &&
            (table == TOKEN_METHOD_DEF || table == TOKEN_MEMBER_REF ||
             table == TOKEN_METHOD_SPEC) &&
            callee_may_lead_back(search, callee, body[at] == IL_CALL_VIRTUAL))
            return true;
    }
    return false;
}

bool has_needless_tail_calls(const struct method *method)
{
    struct search search = {method->facts.module, method->facts.token, 0};
    return !may_lead_back(&search, search.start) && search.followed;
}
