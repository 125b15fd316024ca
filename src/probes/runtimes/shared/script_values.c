#include "probes/runtimes/shared/script_values.h"

enum {
    KEYS_SEARCHED = 512,
    REQUEST_KEYS_MOST = 128,
    WIDE_FIELDS_MOST = 48,
    PARTS_MOST = 64, /* values looked at inside one secret */
};

/* For a byte or two, this is quicker than to measure and copy them. */
static void format_mark(struct value_text *out, const char *mark)
{
    while (*mark && !out->is_full)
        format_bytes(out, mark++, 1);
}

static bool is_secret_word(const struct word *word)
{
    return word->size && probe_is_secret(word->text, word->size);
}

struct search {
    const struct language *language;
    const char *key;
    int left;
    bool found;
};

static bool match_key(const script_value *key, script_value value, void *context)
{
    (void)value;
    struct search *search = context;
    search->found = key && search->language->is_named(*key, search->key);
    return key && !search->found && --search->left;
}

/* A lookup might call a key's own comparison. */
static bool has_key(const struct language *language, script_value map, const char *key)
{
    struct search search = {language, key, KEYS_SEARCHED, false};
    if (language->lacks_key && language->lacks_key(map, key))
        return false;
    language->visit(map, match_key, &search);
    return search.found;
}

static bool is_environment(const struct language *language, script_value map)
{
    const char *first = probe_first_variables[0], *second = probe_first_variables[1];
    return *first && has_key(language, map, first) && (!*second || has_key(language, map, second));
}

static bool match_setting(const script_value *key, script_value value, void *context)
{
    struct search *search = context;
    struct word label, name;
    search->language->word_of(*key, &label);
    search->language->word_of(value, &name);
    search->found = (strcasestr(label.text, "name") || strcasestr(label.text, "key")) &&
                    probe_names_secret(name.text, name.size);
    return !search->found && --search->left;
}

/* As {'name': 'DB_PASSWORD', 'value': ...} is. */
static bool is_secret_setting(const struct language *language, script_value map)
{
    struct search search = {language, NULL, ITEMS_MOST, false};
    language->visit(map, match_setting, &search);
    return search.found;
}

struct parts {
    const struct language *language;
    int depth, left;
};

/* The program will take the strings out of a masked collection. */
static bool remember(const script_value *key, script_value value, void *context)
{
    (void)key;
    struct parts *parts = context;
    const struct language *language = parts->language;
    struct word word;
    language->word_of(value, &word);
    parts->left--;
    if (word.size && !word.is_symbol) {
        (parts->depth ? probe_remember_part : probe_remember_secret)(word.text, word.size);
    } else if (parts->depth < NESTING_MOST && !is_environment(language, value) &&
               !has_key(language, value, "REQUEST_METHOD")) {
        /* Most of an environment, a process's or a request's, is no secret. */
        parts->depth++;
        language->visit(value, remember, parts);
        parts->depth--;
    }
    return parts->left > 0;
}

/* Its strings stay masked wherever they turn up again. */
static void format_secret(const struct language *language, struct value_text *out,
                          script_value value)
{
    remember(NULL, value, &(struct parts){language, 0, PARTS_MOST});
    format_text(out, MASKED);
}

static bool follows_secret_word(const struct word *before, bool has_pairs)
{
    return probe_is_secret_option(before->text, before->size) ||
           (has_pairs && is_secret_word(before));
}

struct walk {
    const struct language *language;
    struct value_text *out;
    struct collection collection;
    const char *separator;
    int depth;
    size_t index;
    bool is_secret;           /* the next item of a list */
    struct word *name, *word; /* the key, or the item before; and room for the value's */
    const char *const *keys;  /* if only these are shown, up to a NULL */
};

static bool says_value(const struct word *name)
{
    for (size_t i = 0; i + 5 <= name->size; i++)
        if ((name->text[i] | 0x20) == 'v' && !strncasecmp(name->text + i, "value", 5))
            return true;
    return false;
}

/* One that is passed over may still hold a secret that will turn up elsewhere. */
static bool passes_over(const struct walk *walk, script_value key, script_value value)
{
    walk->language->word_of(key, walk->name);
    for (const char *const *shown = walk->keys; *shown; shown++)
        if (!strcmp(*shown, walk->name->text))
            return false;
    if (is_secret_word(walk->name))
        remember(NULL, value, &(struct parts){walk->language, 0, PARTS_MOST});
    return true;
}

static bool add_item(const script_value *key, script_value value, void *context)
{
    struct walk *walk = context;
    const struct language *language = walk->language;
    struct word *name = walk->name, *word = walk->word;
    if (key && walk->keys && passes_over(walk, *key, value))
        return true;
    if (walk->index)
        format_mark(walk->out, walk->separator);
    if (key) {
        language->format_key(walk->out, *key, walk->depth + 1);
        language->word_of(*key, name);
        walk->is_secret = is_secret_word(name) ||
                          (says_value(name) && is_secret_setting(language, walk->collection.value));
    }
    language->word_of(value, word);
    if (walk->is_secret)
        format_secret(language, walk->out, value);
    else if (name->size && word->size &&
             probe_is_variable(name->text, name->size, word->text, word->size))
        format_text(walk->out, MASKED);
    else
        language->format_text(walk->out, value, walk->depth + 1);
    if (!key) {
        walk->name = word;
        walk->word = name;
        walk->is_secret =
            word->size && follows_secret_word(word, walk->collection.has_pairs && !walk->is_secret);
    }
    return ++walk->index < ITEMS_MOST && !walk->out->is_full;
}

void format_rest(struct value_text *out, const char *separator, size_t shown, size_t count)
{
    if (shown >= count || out->is_full)
        return;
    format_mark(out, shown ? separator : "");
    format_text(out, ELLIPSIS " ");
    format_unsigned(out, count - shown);
    format_text(out, shown ? " more" : count == 1 ? " item" : " items");
}

static void format_walk(struct walk walk)
{
    struct word name, word;
    word_set(&name, NULL, 0);
    walk.name = &name;
    walk.word = &word;
    if (walk.depth < NESTING_MOST && walk.collection.count)
        walk.language->visit(walk.collection.value, add_item, &walk);
    format_rest(walk.out, walk.separator, walk.index, walk.collection.count);
}

void format_list_items(const struct language *language, struct value_text *out,
                       struct collection list, int depth)
{
    format_walk((struct walk){language, out, list, ", ", .depth = depth});
}

/* What tells most of a request of Rack's or WSGI's, or of ASGI's, is seldom among its first keys.
 */
static const char *const *telling_keys(const struct language *language, struct collection map)
{
    static const char *const environment[] = {"REQUEST_METHOD", "SCRIPT_NAME",  "PATH_INFO",
                                              "QUERY_STRING",   "CONTENT_TYPE", NULL};
    static const char *const scope[] = {"type", "method", "path", "path_params", NULL};
    if (map.count <= ITEMS_MOST || map.count > REQUEST_KEYS_MOST)
        return NULL;
    if (has_key(language, map.value, "REQUEST_METHOD"))
        return environment;
    /* ASGI is Python's, where a key is quickly looked for. */
    return language->lacks_key && has_key(language, map.value, "raw_path") &&
                   has_key(language, map.value, "query_string")
               ? scope
               : NULL;
}

void format_map(const struct language *language, struct value_text *out, struct collection map,
                int depth)
{
    if (out->is_full && depth >= NESTING_MOST)
        return;
    if (map.count && is_environment(language, map.value)) {
        format_text(out, ENVIRONMENT);
        return;
    }
    format_mark(out, language->before_pairs);
    format_walk((struct walk){language, out, map, language->between_pairs, .depth = depth,
                              .keys = telling_keys(language, map)});
    format_text(out, "}");
}

/* For a value that is a secret by its name alone. */
static void format_unless_secret(const struct language *language, struct value_text *out,
                                 script_value value, int depth)
{
    struct value_text text;
    struct word word;
    value_text_start(&text);
    language->word_of(value, &word);
    if (!word.size)
        language->format_text(&text, value, depth);
    if (spells_lexeme(&text))
        format_bytes(out, text.text, text.size);
    else
        format_secret(language, out, value);
}

static void format_named(const struct language *language, struct value_text *out, const char *name,
                         size_t size, script_value value, int depth)
{
    if (!probe_is_secret(name, size))
        language->format_text(out, value, depth);
    else if (strcasestr(name, "token"))
        format_unless_secret(language, out, value, depth);
    else
        format_secret(language, out, value);
}

/* Fields that no longer fit are still gone through, so that their secrets become known. */
void format_field(struct fields *fields, const char *name, size_t size, script_value value)
{
    const char *plain = name + (*name == '@');
    if (fields->is_cut ||
        (fields->by_rule && !filter_field(probe.control, fields->type, fields->alias, plain)))
        return;
    format_mark(fields->out, fields->count++ ? ", " : fields->language->before_fields);
    /* A wide object that is the value itself goes on while there is room, without nesting. */
    bool is_late = fields->count > ITEMS_MOST && !fields->by_rule;
    if (is_late && (fields->depth || fields->out->is_full || fields->count > WIDE_FIELDS_MOST)) {
        fields->is_cut = true;
        format_text(fields->out, ELLIPSIS);
        return;
    }
    if (fields->out->is_full && fields->language->is_scalar(value))
        return;
    format_bytes(fields->out, name, size);
    format_mark(fields->out, fields->language->after_field_name);
    format_named(fields->language, fields->out, plain, size - (*name == '@'), value,
                 is_late ? NESTING_MOST : fields->depth + 1);
}

bool script_argument(const struct language *language, struct probe_thread *thread, const char *name,
                     script_value value)
{
    struct value_text text;
    value_text_start(&text);
    if (thread->secret_argument)
        format_secret(language, &text, value);
    else
        format_named(language, &text, name, strlen(name), value, 0);
    probe_argument(thread, name, &text);
    return text.size == sizeof ENVIRONMENT - 1 && !memcmp(text.text, ENVIRONMENT, text.size);
}

void script_result(const struct language *language, struct probe_thread *thread, script_value value)
{
    struct value_text text;
    value_text_start(&text);
    /* Not all that the environment holds is a secret to be masked everywhere. */
    if (!probe_result_is_secret(thread))
        language->format_text(&text, value, 0);
    else if (!(thread->stack.top->state & (FRAME_SECRET | FRAME_WITHHELD)))
        format_unless_secret(language, &text, value, 0);
    else if (!(thread->stack.top->state & FRAME_WITHHELD))
        format_secret(language, &text, value);
    probe_result(thread, &text);
}

void script_format_named(const struct language *language, struct value_text *out, const char *name,
                         script_value value)
{
    format_named(language, out, name, strlen(name), value, 0);
}

void script_format_secret(const struct language *language, struct value_text *out,
                          script_value value)
{
    format_unless_secret(language, out, value, 0);
}

void script_format_entry(const struct language *language, struct value_text *out, script_value map,
                         script_value key, script_value value)
{
    struct word name, word;
    language->word_of(key, &name);
    language->word_of(value, &word);
    if (says_value(&name) && is_secret_setting(language, map))
        format_secret(language, out, value);
    else if (name.size && word.size &&
             probe_is_variable(name.text, name.size, word.text, word.size))
        format_text(out, MASKED);
    else
        script_format_named(language, out, name.text, value);
}
