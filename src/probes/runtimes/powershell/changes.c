/* --vars. The shim hears of each store itself, and comes here to have it spelled and masked. */
#include "probes/core/changes.h"

#include "probes/runtimes/powershell/exports.h"

int tracetui_ps_wants_variables(const char *name, const char *alias, const char *module,
                                const char *file, uint32_t line, int own, const char *parameters)
{
    return filter_variables(probe.control, &(struct function_facts){name, alias, module, file, line,
                                                                    own, .parameters = parameters});
}

int tracetui_ps_is_shown(void)
{
    bool is_shown = false;
    WITH (thread)
        is_shown = thread->stack.top->state;
    return is_shown;
}

int tracetui_ps_wants_changes(void)
{
    bool wants = false;
    WITH (thread)
        wants = probe_wants_changes(thread);
    return wants;
}

static struct change change_of(const struct shim_change *given, const char *name)
{
    return (struct change){given->kind,   given->flags,          given->statement,
                           text_of(name), .owner = given->owner, .identity = given->identity};
}

static void format_changed(struct value_text *out, const struct shim_change *given,
                           const char *name)
{
    if (given->is_secret)
        script_format_secret(&powershell_language, out, given->value);
    else if (!given->key)
        script_format_named(&powershell_language, out, name, given->value);
    else
        script_format_entry(&powershell_language, out, given->holder, given->key, given->value);
}

void tracetui_ps_change(const struct shim_change *given, const char *name, const char *through)
{
    struct change change = change_of(given, name);
    struct value_text key, value;
    value_text_start(&key);
    value_text_start(&value);
    change.through = text_of(through);
    WITH (thread) {
        probe_begin_words();
        if (given->key)
            powershell_format(&key, given->key, 1, MANNER_VALUE);
        /* A word that is a secret must not become a name. */
        if (!name || (given->key && key.size != change.name.size + 2)) {
            change.kind = VARIABLE_ITEM;
            change.name = (struct text){key.text, key.size};
        }
        if (given->value)
            format_changed(&value, given, name);
        probe_change(thread, &change, given->value ? &value : NULL);
    }
}

void tracetui_ps_change_to_argument(const struct shim_change *given, const char *name)
{
    struct change change = change_of(given, name);
    WITH (thread)
        probe_change_to_argument(thread, &change);
}

int tracetui_ps_is_secret(const char *name)
{
    return probe_is_secret(name, strlen(name));
}

int tracetui_ps_is_secret_option(const char *word)
{
    return probe_is_secret_option(word, strlen(word));
}

void tracetui_ps_remember(script_value secret)
{
    struct value_text unused;
    value_text_start(&unused);
    WITH (thread)
        script_format_secret(&powershell_language, &unused, secret);
}
