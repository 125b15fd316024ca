/* A plain list of names, one to a line, as a ruleset. */
#include "rules/rules.h"

#include "base/unicode.h"

static bool has(struct text name, const char *part)
{
    return text_find(name, text_of(part));
}

/* What is wrong with a name in every language, or NULL. */
static const char *fault_of(struct text name)
{
    const char *hash = memchr(name.data, '#', name.size);
    char last = name.data[name.size - 1];
    for (size_t i = 0; i < name.size; i++)
        if ((unsigned char)name.data[i] < ' ' || strchr("\"'{}", name.data[i]))
            return "a list has bare names, and a ruleset in JSON begins with {";
    if (has(name, "operator") || (has(name, "/") && !hash))
        return NULL;
    if (last == ',' || last == ';' ||
        (has(name, " ") && !has(name, "<") && !text_starts(name, TEXT("block "))))
        return "each name needs a line of its own, and has no spaces";
    if (last == '#' || last == '.' || last == ':')
        return "the method's name is missing";
    if (*name.data == '.')
        return "the class's name is missing";
    if (has(name, "..") || has(name, ":::") || has(name, ".#") ||
        (hash && strpbrk(hash + 1, "#.:")))
        return "write Class#method or Class.method";
    if (hash && !has(name, " ") &&
        ((*name.data >= 'a' && *name.data <= 'z') || is_digit(*name.data)))
        return "a class's name begins with a capital";
    return NULL;
}

static struct text without_comment(struct text line)
{
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] == '#' &&
            (!i || (strchr(" \t", line.data[i - 1]) &&
                    (i + 1 == line.size || strchr(" \t\r", line.data[i + 1])))))
            return text_trim((struct text){line.data, i});
    return line;
}

bool rules_parse_list(struct rules *rules, struct text list, const char *path, struct error *error)
{
    size_t before = rules->list.count;
    bool kept_default = rules->keeps_default;
    for (int number = 1; list.size && !failed(error); number++) {
        const char *end = memchr(list.data, '\n', list.size);
        struct text line = end ? text_between(list.data, end) : list;
        struct text name = without_comment(text_trim(line));
        list = text_after(list, line.size + 1);
        if (!name.size)
            continue;
        struct raw_rule rule = {.kinds = RULE_INCLUDE, .any = rules_text(rules, name)};
        const char *fault = fault_of((struct text){rules->text.data + rule.any, name.size});
        if (fault)
            error_set(error, "%s: line %d: '%.*s' is not a name; %s", path, number,
                      TEXT_ARGS(text_fit(name, 60)), fault);
        else
            rules_add(rules, &rule, xformat("%s: line %d: '%.*s'", path, number, TEXT_ARGS(name)));
    }
    if (!failed(error) && rules->list.count == before && rules->keeps_default == kept_default)
        error_set(error, "%s: has no names or rules in it", path);
    return !failed(error);
}
