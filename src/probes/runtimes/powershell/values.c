/* The shim spells each value, and comes here for the walk over a collection. */
#include "probes/runtimes/powershell/exports.h"

/* What the shim is adding to. */
static PROBE_LOCAL struct spelling *current;
static struct shim_values shim;

void powershell_spell(struct spelling *spelling, script_value value, int depth, enum manner manner)
{
    current = spelling;
    shim.spell(value, depth, manner);
}

static void spell_value(struct spelling *spelling, script_value value, int depth)
{
    powershell_spell(spelling, value, depth, MANNER_VALUE);
}

static void spell_key(struct spelling *spelling, script_value key, int depth)
{
    powershell_spell(spelling, key, depth, MANNER_KEY);
    spell(spelling, "=");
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

static struct language language = {
    spell_value, spell_key, word_of, is_named, .before_pairs = "@{", .between_pairs = "; "};

void tracetui_ps_values(const struct shim_values *values)
{
    shim = *values;
    language.visit = shim.visit;
}

void tracetui_ps_spell(const char *text)
{
    spell(current, text);
}

void tracetui_ps_spell_string(const char *text)
{
    spell_string(current, text, strlen(text), '\'');
}

void tracetui_ps_spell_message(const char *text)
{
    spell_message(current, text, strlen(text));
}

void tracetui_ps_spell_list(script_value list, int count, int depth)
{
    spell(current, "@(");
    spell_list_items(&language, current, (struct collection){list, (size_t)count, true}, depth);
    spell(current, ")");
}

void tracetui_ps_spell_map(script_value map, int count, int depth)
{
    spell_map(&language, current, (struct collection){map, .count = (size_t)count}, depth);
}

void tracetui_ps_argument(const char *name, script_value value)
{
    WITH (thread)
        thread->withholds_result |= script_argument(&language, thread, name, value);
}

void tracetui_ps_result(script_value value)
{
    WITH (thread)
        if (probe_wants_result(thread))
            script_result(&language, thread, value);
}

int tracetui_ps_shows_field(const char *type, const char *alias, const char *field)
{
    return filter_field(probe.control, type, alias, field);
}
