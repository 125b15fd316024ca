/* A payload does not say what is in it. That follows from the options that uftrace was run with. */
#include "base/demangle.h"
#include "base/pattern.h"
#include "formats/uftrace/reader.h"

#include <fnmatch.h>

enum {
    MAX_SPECS = 128,
    MAX_STRUCT_SIZE = 65535
};

/* PATTERN@SPEC,SPEC from -A or -R. With no specs it asks for the automatic ones. */
struct rule {
    char *pattern, *specs;
    bool is_result, is_exact;
    struct regex *regex;
};

/* Without template arguments, which is how uftrace names a function when it matches one. */
static struct text short_name(struct uftrace *uftrace, struct text symbol)
{
    struct text name = demangle(symbol, &uftrace->scratch);
    if (name.data == symbol.data)
        return name;
    const char *operator_name = text_find(name, TEXT("operator"));
    size_t size = 0;
    int64_t depth = 0;
    for (size_t i = 0; i < name.size && (depth || name.data[i] != '(' || operator_name); i++) {
        char c = name.data[i];
        bool is_operator = operator_name && name.data + i >= operator_name;
        depth += c == '<' && !is_operator;
        if (!depth)
            uftrace->scratch.data[size++] = c;
        depth -= c == '>' && depth;
    }
    return (struct text){uftrace->scratch.data, size};
}

static struct regex *compile(const char *pattern)
{
    struct regex *regex = xmalloc(sizeof *regex);
    if (compile_stored_pattern(regex, pattern, &(struct error){0}))
        return regex;
    free(regex);
    return NULL;
}

void uftrace_add_rules(struct uftrace *uftrace, struct text list, bool are_results)
{
    while (list.size) {
        struct text specs = take_until(&list, ';');
        struct rule rule = {.pattern = text_copy(short_name(uftrace, take_until(&specs, '@'))),
                            .is_result = are_results};
        rule.specs = text_copy(specs);
        rule.is_exact = !strpbrk(rule.pattern, ".?*+-^$|()[]{}") || uftrace->has_plain_patterns ||
                        text_starts(text_of(rule.pattern), TEXT("operator "));
        if (!rule.is_exact && !uftrace->has_globs)
            rule.regex = compile(rule.pattern);
        *ARRAY_ADD(uftrace->rules) = rule;
    }
}

void uftrace_free_rules(struct uftrace *uftrace)
{
    for (size_t i = 0; i < uftrace->rules.count; i++) {
        struct rule *rule = &uftrace->rules.items[i];
        if (rule->regex)
            regex_free(rule->regex);
        free(rule->regex);
        free(rule->pattern);
        free(rule->specs);
    }
    free(uftrace->rules.items);
}

void uftrace_add_known(struct uftrace *uftrace, struct text list, struct map *known)
{
    while (list.size) {
        struct text specs = take_until(&list, ';');
        uint32_t name = intern_add(&uftrace->names, short_name(uftrace, take_until(&specs, '@')));
        *map_at(known, name) = intern_add(&uftrace->names, specs);
    }
}

static bool matches(const struct uftrace *uftrace, const struct rule *rule, const char *name)
{
    if (rule->regex) {
        bool is_match = pattern_matches(rule->regex, name);
        if (pattern_failure()) {
            trace_notice(uftrace->trace, "argument patterns too costly to match", rule->pattern, 1);
            pattern_clear_failure();
        }
        return is_match;
    }
    return !rule->is_exact && uftrace->has_globs ? !fnmatch(rule->pattern, name, 0)
                                                 : !strcmp(rule->pattern, name);
}

static void parse_format(struct uftrace *uftrace, struct text format, struct spec *spec)
{
    if (format.size && !is_digit(format.data[0]))
        spec->format = *take_bytes(&format, 1).data;
    int64_t number = take_number(&format);
    if (spec->format == 't')
        spec->size = (uint32_t)MIN(MAX(number, 0), MAX_STRUCT_SIZE);
    else if (number == 8 || number == 16 || number == 32 || number == 64 || number == 80)
        spec->size = (uint32_t)number / 8;
    else if (spec->format == 'c' || spec->format == 'f')
        spec->size = spec->format == 'c' ? 1 : sizeof(double);
    if (take_prefix(&format, TEXT(":")))
        spec->type = intern_add(&uftrace->names, format);
    spec->is_float = spec->format == 'f';
}

/* argN, fpargN or retval, then /FORMAT and %PLACE. Anything else is a module's name. */
static bool parse_spec(struct uftrace *uftrace, struct text text, struct spec *spec)
{
    *spec = (struct spec){.format = take_prefix(&text, TEXT("fp")) ? 'f' : 'd',
                          .size = uftrace->word_size};
    if (take_prefix(&text, TEXT("arg")) && is_digit(first_character(text)))
        spec->index = (uint32_t)take_number(&text);
    else if (!take_prefix(&text, TEXT("retval")))
        return false;
    struct text format = take_until(&text, '%');
    take_prefix(&format, TEXT("/"));
    parse_format(uftrace, format, spec);
    spec->place = text.size ? intern_add(&uftrace->names, text) : 0;
    return true;
}

static bool is_same_value(const struct spec *a, const struct spec *b)
{
    return a->place == b->place &&
           (a->place || (a->index == b->index && a->is_float == b->is_float));
}

/* Gives whether the text had any spec. */
static bool add_specs(struct uftrace *uftrace, struct symbol *symbol, const char *text,
                      bool is_exact)
{
    bool found = false;
    for (struct text rest = text_of(text); rest.size;) {
        struct spec spec;
        if (!parse_spec(uftrace, take_until(&rest, ','), &spec))
            continue;
        found = true;
        spec.is_exact = is_exact;
        spec_list *list = spec.index ? &symbol->arguments : &symbol->result;
        size_t i = 0;
        while (i < list->count && !is_same_value(&list->items[i], &spec))
            i++;
        if (i == list->count && i < MAX_SPECS)
            *ARRAY_ADD(*list) = spec;
        else if (i < list->count && (is_exact || !list->items[i].is_exact))
            list->items[i] = spec;
    }
    return found;
}

static void add_automatic(struct uftrace *uftrace, struct symbol *symbol, bool is_result,
                          bool is_exact)
{
    uint32_t text = is_result ? symbol->result_text : symbol->argument_text;
    if (!text)
        text = (uint32_t)map_get(is_result ? &uftrace->known_results : &uftrace->known_arguments,
                                 symbol->short_name);
    char *copy = text_copy(name_of(uftrace, text));
    add_specs(uftrace, symbol, copy, is_exact);
    free(copy);
}

void uftrace_find_specs(struct uftrace *uftrace, struct symbol *symbol)
{
    char *name =
        text_copy(symbol->short_name ? name_of(uftrace, symbol->short_name)
                                     : short_name(uftrace, name_of(uftrace, symbol->name)));
    symbol->short_name = intern_add(&uftrace->names, text_of(name));
    for (size_t i = 0; i < uftrace->rules.count; i++) {
        const struct rule *rule = &uftrace->rules.items[i];
        if (matches(uftrace, rule, name) &&
            !add_specs(uftrace, symbol, rule->specs, rule->is_exact))
            add_automatic(uftrace, symbol, rule->is_result, rule->is_exact);
    }
    if (uftrace->has_auto_arguments && !symbol->arguments.count)
        add_automatic(uftrace, symbol, false, false);
    if (uftrace->has_auto_arguments && !symbol->result.count)
        add_automatic(uftrace, symbol, true, false);
    free(name);
}
