/* The shim formats each value, and comes here for the walk over a collection. */
#include "probes/runtimes/powershell/exports.h"

/* What the shim is adding to. */
static PROBE_LOCAL struct value_text *current;
static struct shim_values shim;

void powershell_format(struct value_text *out, script_value value, int depth, enum manner manner)
{
    current = out;
    shim.format_text(value, depth, manner);
}

static void format_value(struct value_text *out, script_value value, int depth)
{
    powershell_format(out, value, depth, MANNER_VALUE);
}

static void format_key(struct value_text *out, script_value key, int depth)
{
    powershell_format(out, key, depth, MANNER_KEY);
    format_text(out, "=");
}

static void word_of(script_value value, struct word *word)
{
    char text[4 * WORD_MOST];
    word_set(word, text, (size_t)shim.start_of(value, text, WORD_MOST));
}

static bool is_named(script_value key, const char *name)
{
    struct word word;
    word_of(key, &word);
    return !strcmp(word.text, name);
}

struct language powershell_language = {format_value, format_key,           word_of,
                                       is_named,     .before_pairs = "@{", .between_pairs = "; "};

void tracetui_ps_values(const struct shim_values *values)
{
    shim = *values;
    powershell_language.visit = shim.visit;
}

void tracetui_ps_format(const char *text)
{
    format_text(current, text);
}

void tracetui_ps_format_string(const char *text)
{
    format_string(current, text, strlen(text), '\'');
}

void tracetui_ps_format_message(const char *text)
{
    format_message(current, text, strlen(text));
}

void tracetui_ps_format_list(script_value list, int count, int depth)
{
    format_text(current, "@(");
    format_list_items(&powershell_language, current, (struct collection){list, (size_t)count, true},
                      depth);
    format_text(current, ")");
}

void tracetui_ps_format_map(script_value map, int count, int depth)
{
    format_map(&powershell_language, current, (struct collection){map, .count = (size_t)count},
               depth);
}

void tracetui_ps_argument(const char *name, script_value value)
{
    WITH (thread)
        thread->withholds_result |= script_argument(&powershell_language, thread, name, value);
}

void tracetui_ps_result(script_value value)
{
    WITH (thread)
        if (probe_wants_result(thread))
            script_result(&powershell_language, thread, value);
}

int tracetui_ps_shows_field(const char *type, const char *alias, const char *field)
{
    return filter_field(probe.control, type, alias, field);
}
