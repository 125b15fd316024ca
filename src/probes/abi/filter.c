#include "probes/abi/filter.h"

#include "values/commands.h"

#include <string.h>

bool glob_matches(const char *pattern, const char *text)
{
    const char *star = NULL, *resume = NULL;
    while (*text) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = text;
        } else if (*pattern == '?' || *pattern == *text) {
            pattern++;
            text++;
        } else if (star) {
            pattern = star;
            text = ++resume;
        } else {
            return false;
        }
    }
    while (*pattern == '*')
        pattern++;
    return !*pattern;
}

static const char *text_at(const struct raw_control *control, uint32_t offset)
{
    return (const char *)control + offset;
}

static bool either_matches(const char *pattern, const char *name, const char *alias)
{
    return (name && glob_matches(pattern, name)) || (alias && glob_matches(pattern, alias));
}

bool path_matches(const char *pattern, const char *path)
{
    while (path && !glob_matches(pattern, path)) {
        const char *slash = strchr(path, '/');
        path = slash ? slash + 1 : NULL;
    }
    return path;
}

/* A package stands for the modules in it. */
static bool module_matches(const char *pattern, const char *module)
{
    size_t size = strlen(pattern);
    return module && (glob_matches(pattern, module) ||
                      (!strncmp(pattern, module, size) && module[size] == '.'));
}

static char spelled(char letter)
{
    return letter == '-' ? '_' : letter >= 'A' && letter <= 'Z' ? (char)(letter | 0x20) : letter;
}

static bool is_package(const char *name, const char *module)
{
    while (*name && spelled(*name) == spelled(*module))
        name++, module++;
    return !*name && (!*module || *module == '.');
}

/* A Python package goes by the name that it is installed under too, as yaml does by PyYAML. */
static bool distribution_matches(const char *name, const struct function_facts *facts)
{
    static const char *const prefixes[] = {"", "py", "python-", "python3-"};
    static const char *const others[][2] = {{"attrs", "attr"},
                                            {"beautifulsoup4", "bs4"},
                                            {"djangorestframework", "rest_framework"},
                                            {"grpcio", "grpc"},
                                            {"mysqlclient", "MySQLdb"},
                                            {"pillow", "PIL"},
                                            {"protobuf", "google.protobuf"},
                                            {"psycopg2-binary", "psycopg2"},
                                            {"pytest", "_pytest"},
                                            {"scikit-image", "skimage"},
                                            {"scikit-learn", "sklearn"}};
    if (!facts->module || (facts->file ? !glob_matches("*.py", facts->file) : !!facts->name))
        return false;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++) {
        size_t size = strlen(prefixes[i]);
        if (!strncasecmp(name, prefixes[i], size) && is_package(name + size, facts->module) &&
            (!facts->file || strstr(facts->file, "-packages/")))
            return true;
    }
    for (size_t i = 0; i < sizeof others / sizeof *others; i++)
        if (!strchr(name, '.') && is_package(others[i][0], name) &&
            is_package(others[i][1], facts->module))
            return true;
    return false;
}

/* Wherever gems are installed, each is in gems/NAME-VERSION. */
const char *gem_of_path(const char *path, const char **end)
{
    const char *gem = NULL;
    for (const char *at = path; (at = strstr(at, "/gems/")); at++) {
        const char *name = at + strlen("/gems/"), *stop = name;
        while (*stop && *stop != '/' && !(*stop == '-' && stop[1] >= '0' && stop[1] <= '9'))
            stop++;
        /* One that Bundler has taken from git has a commit for its version. */
        if (*stop == '/' && at - path >= 8 && !strncmp(at - 8, "/bundler", 8))
            stop = memrchr(name, '-', (size_t)(stop - name));
        if (stop && *stop == '-')
            gem = name, *end = stop;
    }
    return gem;
}

/* As `require` knows a library's file, or NULL. */
static const char *feature_of(const char *path)
{
    const char *end, *at;
    if (gem_of_path(path, &end))
        return (at = strstr(end, "/lib/")) ? at + strlen("/lib/") : NULL;
    if (!(at = strstr(path, "/ruby/")) || !glob_matches("*/lib*/ruby/*", path))
        return (at = strstr(path, "/share/ruby/")) ? at + strlen("/share/ruby/") : NULL;
    /* Past such directories as vendor_ruby, 3.1.0 and x86_64-linux. */
    for (at += strlen("/ruby/"); (end = strchr(at, '/')); at = end + 1)
        if (!memchr(at, '.', (size_t)(end - at)) && !memmem(at, (size_t)(end - at), "-linux", 6) &&
            strncmp(end - 4, "ruby", 4) != 0)
            break;
    return at;
}

/* ActiveRecord, activerecord and active_record are one name, as are net-http and net/http. Gives
 * what follows it in the text, or NULL. */
static const char *past_name(const char *name, const char *text)
{
    for (; *name; name++) {
        if (strchr("-_:", *name))
            continue;
        text += strspn(text, "-_/");
        if (spelled(*name) != spelled(*text++))
            return NULL;
    }
    return text;
}

bool gem_matches(const char *name, const char *path)
{
    const char *end, *gem = gem_of_path(path, &end), *feature = feature_of(path);
    const char *rest = feature ? past_name(name, feature) : NULL;
    return (gem && past_name(name, gem) == end) || (rest && (*rest == '/' || !strcmp(rest, ".rb")));
}

/* Without the second test, `test*` would take in every file below a directory named tests. */
static bool any_matches(const char *pattern, const struct function_facts *facts)
{
    if (either_matches(pattern, facts->name, facts->alias) ||
        module_matches(pattern, facts->module) || distribution_matches(pattern, facts) ||
        (facts->file && glob_matches("*.rb", facts->file) && gem_matches(pattern, facts->file)))
        return true;
    if (strchr(pattern, '/'))
        return path_matches(pattern, facts->file);
    const char *slash = facts->file ? strrchr(facts->file, '/') : NULL;
    return strchr(pattern, '.') && either_matches(pattern, slash ? slash + 1 : facts->file, NULL);
}

static bool rule_matches(const struct raw_control *control, const struct raw_rule *rule,
                         const struct function_facts *facts)
{
    return (!rule->any || any_matches(text_at(control, rule->any), facts)) &&
           (!rule->name ||
            either_matches(text_at(control, rule->name), facts->name, facts->alias)) &&
           (!rule->module || module_matches(text_at(control, rule->module), facts->module)) &&
           (!rule->parameters ||
            either_matches(text_at(control, rule->parameters), facts->parameters, NULL)) &&
           (!rule->file || path_matches(text_at(control, rule->file), facts->file));
}

static void mark(struct raw_rule *rule)
{
    if (!rule->matched)
        rule->matched = 1;
}

bool filter_rule_takes(struct raw_control *control, struct raw_rule *rule,
                       const struct function_facts *facts)
{
    bool matches = rule_matches(control, rule, facts);
    if (matches)
        mark(rule);
    return matches;
}

bool filter_includes_package(struct raw_control *control, const struct function_facts *facts)
{
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        uint32_t pattern = rule->any ? rule->any : rule->module;
        if (rule->kinds & RULE_INCLUDE && rule->kinds < RULE_FIELDS && pattern &&
            !strchr(text_at(control, pattern), '*') && filter_rule_takes(control, rule, facts))
            return true;
    }
    return false;
}

/* Most patterns have a letter that the name lacks, which is quicker to see than that they differ.
 */
static bool has_letters(const char *pattern, uint64_t letters)
{
    while (*pattern && letters >> (*pattern & 63) & 1)
        pattern++;
    return !*pattern;
}

static unsigned match_name(void *context, const char *plain, unsigned wanted)
{
    struct raw_control *control = context;
    unsigned verdicts = 0;
    uint64_t letters = UINT64_C(1) << '*' | UINT64_C(1) << '?';
    for (const char *at = plain; *at; at++)
        letters |= UINT64_C(1) << (*at & 63);
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        unsigned verdict = rule->kinds == RULE_MASK     ? NAME_MASKED
                           : rule->kinds == RULE_REVEAL ? NAME_REVEALED
                                                        : 0;
        if (verdict & wanted && has_letters(text_at(control, rule->name), letters) &&
            glob_matches(text_at(control, rule->name), plain)) {
            mark(rule);
            verdicts |= verdict;
        }
    }
    return verdicts;
}

/* `named` gets the kinds of the rules that pick the function out, as --args does not. */
static unsigned matching_kinds(struct raw_control *control, const struct function_facts *facts,
                               unsigned *named)
{
    unsigned kinds = 0;
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds >= RULE_FIELDS || !filter_rule_takes(control, rule, facts))
            continue;
        kinds |= rule->kinds;
        if (!filter_rule_is_passive(rule) &&
            (rule->any || rule->name || rule->module || rule->file))
            *named |= rule->kinds & ~(unsigned)(RULE_NO_ARGUMENTS | RULE_NO_RESULT | RULE_NO_RUN |
                                                RULE_NO_VARIABLES);
    }
    return kinds & RULE_NO_RUN ? kinds & ~(unsigned)RULE_RUN : kinds;
}

probe_function filter_function(struct raw_control *control, const struct function_facts *facts)
{
    unsigned named = 0, kinds = matching_kinds(control, facts, &named);
    probe_function function = FUNCTION_KNOWN | (kinds & RULE_START ? FUNCTION_STARTS : 0);
    bool by_default = !(control->options & RAW_OPTION_NARROWED) && !facts->needs_rule;
    if (kinds & RULE_EXCLUDE || (!named && !by_default && !(kinds & RULE_RUN)))
        return function;
    if (named || by_default)
        function |= named || facts->own ? FUNCTION_TRACED : FUNCTION_LIBRARY;
    if (kinds & RULE_RUN)
        function |= FUNCTION_RUNS;
    if (by_default && facts->own)
        function |= FUNCTION_LEADS;
    if (kinds & RULE_TEXT)
        function |= FUNCTION_TEXT | (kinds & RULE_ARGUMENTS ? 0 : FUNCTION_BRIEF);
    if (kinds & (RULE_ARGUMENTS | RULE_TEXT) && !(kinds & RULE_NO_ARGUMENTS))
        function |= FUNCTION_ARGUMENTS;
    if (kinds & RULE_RESULT && !(kinds & RULE_NO_RESULT))
        function |= FUNCTION_RESULT;
    if (kinds & RULE_RESULT && name_gives_secret(&(struct name_rules){match_name, control},
                                                 facts->name, strlen(facts->name)))
        function |= FUNCTION_SECRET;
    uint32_t number = ++control->functions;
    return number < FUNCTION_LIMIT ? function | number << FUNCTION_SHIFT : FUNCTION_KNOWN;
}

/* Whoever keeps a function's values out of a trace means those of its variables too. */
bool filter_variables(struct raw_control *control, const struct function_facts *facts)
{
    unsigned named = 0, refusals = RULE_NO_VARIABLES | RULE_NO_ARGUMENTS | RULE_NO_RESULT;
    return control->options & RAW_OPTION_VARIABLES &&
           (matching_kinds(control, facts, &named) & (RULE_VARIABLES | refusals)) == RULE_VARIABLES;
}

bool filter_has_kind(struct raw_control *control, unsigned kinds)
{
    for (uint32_t i = 0; i < control->rule_count; i++)
        if (raw_rules(control)[i].kinds & kinds)
            return true;
    return false;
}

bool filter_names_values(struct raw_control *control, const struct function_facts *facts)
{
    for (uint32_t i = 0; i < control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds & (RULE_ARGUMENTS | RULE_RESULT | RULE_TEXT) && (rule->name || rule->any) &&
            (!facts || rule_matches(control, rule, facts)))
            return true;
    }
    return false;
}

uint32_t filter_run_rule(struct raw_control *control, const struct function_facts *facts)
{
    const struct raw_rule *rules = raw_rules(control);
    uint32_t end = control->rule_count;
    while (end &&
           !(rules[end - 1].kinds & RULE_RUN && rule_matches(control, &rules[end - 1], facts)))
        end--;
    return end;
}

bool filter_needs_parameters(struct raw_control *control, const struct function_facts *facts)
{
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule rule = raw_rules(control)[i];
        bool looks = rule.parameters || rule.kinds & (RULE_ARGUMENTS | RULE_TEXT | RULE_RUN);
        rule.parameters = 0;
        if (looks && rule_matches(control, &rule, facts))
            return true;
    }
    return false;
}

static bool names_files(const struct raw_control *control, const struct raw_rule *rule)
{
    const char *any = rule->any ? text_at(control, rule->any) : "";
    return !rule->name &&
           (rule->file || rule->module || glob_matches("*/?*", any) || glob_matches("*.py", any) ||
            glob_matches("*.rb", any) || glob_matches("*.ps*1", any));
}

/* Files are taken whole, whichever of their functions are traced, so that coverage is true. */
bool filter_lines(struct raw_control *control, const struct function_facts *facts)
{
    unsigned kinds = 0;
    bool by_default = facts->own;
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds >= RULE_FIELDS ||
            !(rule->kinds & (RULE_INCLUDE | RULE_EXCLUDE | RULE_VARIABLES)))
            continue;
        if (rule->kinds & RULE_INCLUDE && control->options & RAW_OPTION_NARROWED &&
            names_files(control, rule))
            by_default = false;
        if (filter_rule_takes(control, rule, facts))
            kinds |= rule->kinds |
                     (rule->kinds & RULE_VARIABLES && (rule->any || rule->module || rule->file)
                          ? RULE_INCLUDE
                          : 0);
    }
    return !(kinds & RULE_EXCLUDE) && (by_default || kinds & RULE_INCLUDE);
}

bool filter_field(struct raw_control *control, const char *type, const char *alias,
                  const char *field)
{
    bool found = false;
    for (uint32_t i = 0; i < control->rule_count; i++) {
        struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds != RULE_FIELDS ||
            !either_matches(text_at(control, rule->name), type, alias))
            continue;
        mark(rule);
        found |= !field;
        for (const char *at = text_at(control, rule->fields); field && *at; at += strlen(at) + 1)
            found |= glob_matches(at, field);
    }
    return found;
}

bool filter_has_fields(struct raw_control *control, const char *type, const char *alias)
{
    return filter_field(control, type, alias, NULL);
}

bool filter_is_secret(struct raw_control *control, const char *name, size_t size)
{
    return name_is_secret(&(struct name_rules){match_name, control}, name, size);
}

void filter_masker(struct raw_control *control, struct masker *masker)
{
    masker->names = (struct name_rules){match_name, control};
    for (uint32_t i = 0, patterns = 0; i < control->rule_count; i++) {
        const struct raw_rule *rule = &raw_rules(control)[i];
        if (rule->kinds == RULE_MASK)
            masker_set_pattern(masker, patterns++, text_at(control, rule->name));
        else if (rule->kinds == RULE_COMMANDS)
            masker_set_commands(masker, text_at(control, rule->fields));
    }
}
