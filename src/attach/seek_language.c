#include "attach/language.h"

static const struct {
    const char *module, *name;
} unread[] = {
    {"libruby*", "Ruby"}, {"ruby", "Ruby"},      {"ruby?.*", "Ruby"},    {"libnode*", "Node.js"},
    {"node", "Node.js"},  {"nodejs", "Node.js"}, {"deno", "Deno"},       {"bun", "Bun"},
    {"libperl*", "Perl"}, {"perl", "Perl"},      {"perl5*", "Perl"},     {"php*", "PHP"},
    {"libphp*", "PHP"},   {"lua*", "Lua"},       {"beam.smp", "Erlang"}, {"libR.so", "R"},
    {"tclsh*", "Tcl"},    {"libpypy*", "PyPy"},  {"libjulia*", "Julia"}, {"mono*", "Mono"},
    {"bash", "a shell"},  {"dash", "a shell"},   {"zsh", "a shell"},
};

void language_recognise(struct target *target)
{
    for (const struct language *const *next = languages; *next && !target->language; next++)
        target->language = (*next)->recognise(target) ? *next : NULL;
    for (size_t i = 0; i < COUNT_OF(unread) && !target->language; i++)
        if (target_module_named(target, unread[i].module))
            error_set(&target->remark, "it runs %s, whose own frames cannot be read from outside",
                      unread[i].name);
}

bool language_open(struct target *target)
{
    if (target->language && !target->language_state && !failed(&target->remark))
        target->language_state = target->language->open(target, &target->remark);
    return target->language_state;
}

void language_read(struct target *target, struct snapshot_thread *thread)
{
    if (target->language_state && target->language->read)
        target->language->read(target->language_state, target, thread);
}
