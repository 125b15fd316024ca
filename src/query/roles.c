#include "query/roles.h"

#include "base/json_tree.h"
#include "base/pattern.h"
#include "probes/abi/filter.h"
#include "query/frames.h"
#include "query/hiding.h"
#include "query/internal.h"

#include <ctype.h>

enum {
    FARTHEST = 200,
    LOGGERS_HELPERS = 3, /* frames in a row with other names, that may still be a logger's work */
    LONGEST_NAME = 100,  /* in words, that is matched against patterns */
};

extern const unsigned char frame_rules[];
extern const size_t frame_rules_size;

struct role_rule {
    enum role role;
    const cJSON *files, *functions;
    bool is_for_unwound;
    struct regex words; /* without a matcher if it has none */
};

struct roles {
    struct json_tree tree;
    ARRAY(struct role_rule) rules;
    struct map known;     /* by function */
    struct map own_files; /* by the hash of a path: 1 or -1 */
};

static enum role role_named(const char *name)
{
    static const char *const names[] = {[ROLE_WRAPPER] = "wrapper",
                                        [ROLE_LOGGER] = "logger",
                                        [ROLE_PACKAGE] = "package",
                                        [ROLE_STANDARD] = "standard"};
    enum role role = ROLE_STANDARD;
    while (role > ROLE_OWN && strcmp(name, names[role]))
        role--;
    return role;
}

static void compile_words(struct regex *words, const cJSON *list, struct error *error)
{
    struct buffer all = {0};
    JSON_EACH (item, list->child)
        buffer_printf(&all, "%s^(%s)$", all.size ? "|" : "", item->valuestring);
    compile_stored_pattern(words, buffer_string(&all), error);
    buffer_free(&all);
}

static struct roles *roles_of(struct db *db)
{
    if (db->roles)
        return db->roles;
    struct roles *roles = db->roles = xcalloc(1, sizeof *roles);
    roles->tree = (struct json_tree){.name = "built-in rules", .error = &db->error};
    json_tree_read(&roles->tree, (struct text){(const char *)frame_rules, frame_rules_size},
                   "rule");
    const cJSON *list = cJSON_GetObjectItem(roles->tree.root, "roles");
    JSON_EACH (entry, list ? list->child : NULL) {
        struct role_rule *rule = ARRAY_ADD(roles->rules);
        *rule = (struct role_rule){role_named(cJSON_GetObjectItem(entry, "role")->valuestring),
                                   .files = cJSON_GetObjectItem(entry, "files"),
                                   .functions = cJSON_GetObjectItem(entry, "functions"),
                                   .is_for_unwound = cJSON_GetObjectItem(entry, "unwound")};
        if (cJSON_GetObjectItem(entry, "words"))
            compile_words(&rule->words, cJSON_GetObjectItem(entry, "words"), &db->error);
    }
    return roles;
}

void roles_free(struct roles *roles)
{
    if (!roles)
        return;
    for (size_t i = 0; i < roles->rules.count; i++)
        if (roles->rules.items[i].words.matcher)
            regex_free(&roles->rules.items[i].words);
    json_tree_close(&roles->tree);
    free(roles->rules.items);
    map_free(&roles->known);
    map_free(&roles->own_files);
    free(roles);
}

/* An absent list matches anything. */
static bool is_listed(const cJSON *globs, const char *text)
{
    JSON_EACH (glob, globs && text ? globs->child : NULL)
        if (glob_matches(glob->valuestring, text))
            return true;
    return !globs;
}

/* In lower case with underscores between them, so that serverLog is server_log. */
static void add_words(struct buffer *words, const char *name)
{
    for (const char *at = name; *at && words->size < LONGEST_NAME; at++) {
        unsigned char letter = (unsigned char)*at, before = at > name ? (unsigned char)at[-1] : 0;
        if (!isalnum(letter))
            continue;
        if (words->size && (!isalnum(before) || (isupper(letter) && !isupper(before))))
            buffer_add_char(words, '_');
        buffer_add_char(words, (char)tolower(letter));
    }
}

/* Past the last separator before `end`. */
static const char *part_before(const char *name, const char *end)
{
    while (end > name && !strchr(".:#", end[-1]))
        end--;
    return end;
}

/* A method is known by its own name, and if its class is a log, by both. */
static bool has_words(const struct regex *pattern, const char *name)
{
    struct buffer words = {0};
    const char *own = part_before(name, name + strlen(name)), *class_end = own;
    while (class_end > name && strchr(".:#", class_end[-1]))
        class_end--;
    add_words(&words, own);
    bool has = pattern_matches(pattern, buffer_string(&words));
    words.size = 0;
    if (!has && own > name)
        add_words(&words, part_before(name, class_end));
    has = has ||
          (strstr(buffer_string(&words), "log") && pattern_matches(pattern, buffer_string(&words)));
    buffer_free(&words);
    return has;
}

static bool rule_matches(const struct role_rule *rule, const struct function *function,
                         const struct call *call)
{
    return (!rule->is_for_unwound || is_unwound(call)) && is_listed(rule->files, function->file) &&
           is_listed(rule->functions, function->name) &&
           (!rule->words.matcher || has_words(&rule->words, function->name));
}

static bool is_in_executable(struct db *db, const struct call *call)
{
    struct buffer module = {0};
    query_module(db, call, &module);
    bool is = module.size && !glob_matches("*.so*", buffer_string(&module));
    buffer_free(&module);
    return is;
}

static enum role find_role(struct db *db, const struct call *call)
{
    const struct roles *roles = roles_of(db);
    const struct function *function = db_function(db, call->function);
    for (size_t i = 0; i < roles->rules.count; i++)
        if (rule_matches(&roles->rules.items[i], function, call))
            return roles->rules.items[i].role;
    /* Whatever its name, if it has one, a function like printf passes on its caller's words. */
    if (query_is_variadic(db, call))
        return ROLE_LOGGER;
    return function->file || is_in_executable(db, call) ? ROLE_OWN : ROLE_PACKAGE;
}

enum role query_role(struct db *db, const struct call *call)
{
    struct map *known = &roles_of(db)->known;
    enum role role = (enum role)map_get(known, call->function);
    if (!role && (role = find_role(db, call)) && db_ok(db))
        *map_at(known, call->function) = role;
    return role;
}

bool query_file_is_own(struct db *db, const char *file)
{
    if (!file)
        return false;
    struct roles *roles = roles_of(db);
    int64_t *known = map_at(&roles->own_files, text_hash(text_of(file)));
    for (size_t i = 0; !*known && i < roles->rules.count; i++) {
        const struct role_rule *rule = &roles->rules.items[i];
        if (rule->files && !rule->functions && is_listed(rule->files, file))
            *known = -1;
    }
    *known += !*known;
    return *known > 0;
}

bool query_name_is_library(struct db *db, const struct function *function)
{
    const struct roles *roles = roles_of(db);
    for (size_t i = 0; i < roles->rules.count; i++) {
        const struct role_rule *rule = &roles->rules.items[i];
        if (rule->functions && is_listed(rule->files, function->file) &&
            is_listed(rule->functions, function->name))
            return true;
    }
    return false;
}

static bool go_up(struct db *db, struct call *call, int innermost_depth)
{
    return call->parent && innermost_depth - call->depth < FARTHEST &&
           query_call(db, call->parent, call);
}

/* Moves on to the caller of the outermost logger that is at work. A logger has helpers and handlers
 * whose names say nothing, so a few of those may lie on the way to it. One with no name at all
 * counts as half, since it may be a wrapper. */
static void leave_loggers(struct db *db, struct call *start)
{
    struct call call = *start;
    bool follows_logger = false;
    int innermost = call.depth, halves = 0;
    do {
        enum role role = query_role(db, &call);
        if (follows_logger)
            *start = call;
        follows_logger = role == ROLE_LOGGER;
        if (follows_logger)
            halves = 0;
        else if (role == ROLE_OWN || role == ROLE_PACKAGE)
            halves += strstr(db_function(db, call.function)->name, "+0x") ? 1 : 2;
    } while (halves <= 2 * LOGGERS_HELPERS && go_up(db, &call, innermost));
}

bool query_own_call(struct db *db, int64_t id, enum deed deed, struct call *own)
{
    if (!query_call(db, query_shown_call(db, id), own))
        return false;
    if (deed == DEED_OUTPUT)
        leave_loggers(db, own);
    struct call call = *own;
    int innermost = call.depth;
    bool has_package = false;
    do {
        enum role role = query_role(db, &call);
        if (role == ROLE_LOGGER && deed == DEED_SYSTEM) {
            const char *file = db_function(db, call.function)->file;
            role = query_file_is_own(db, file) || is_in_executable(db, &call) ? ROLE_OWN : role;
        }
        /* A script that only starts an installed program is not what is meant. */
        bool is_launcher =
            !call.depth && has_package &&
            own->depth >
                (is_command_file(db_function(db, call.function)->file) ? 1 : LOGGERS_HELPERS);
        if ((role == ROLE_OWN && !is_launcher) || (role == ROLE_PACKAGE && !has_package))
            *own = call;
        if (role == ROLE_OWN)
            break;
        has_package |= role == ROLE_PACKAGE;
    } while (go_up(db, &call, innermost));
    return true;
}
