/* cJSON keeps no positions, and refuses what people write by hand: a trailing comma, or a backslash
 * that escapes nothing. So the scanner makes the text strict for it, and afterwards goes over the
 * text beside the tree to note where each item was. An item's `valueint` is its index in `origins`.
 */
#include "base/json_tree.h"

#include "base/unicode.h"

#include <assert.h>
#include <inttypes.h>

struct cursor {
    struct json json;
    const char *counted; /* lines are counted up to here */
    struct buffer scratch;
};

static void allocate_or_exit(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){xmalloc, free});
}

static int line_here(struct json_tree *tree, struct cursor *cursor)
{
    for (; cursor->counted < cursor->json.at; cursor->counted++)
        tree->lines_read += *cursor->counted == '\n';
    return tree->lines_read + 1;
}

static void replace(char **string, struct text text)
{
    free(*string);
    *string = text_copy(text);
}

static void mend_string(cJSON *item, struct text written, struct buffer *scratch)
{
    struct text text = json_unquote(written, scratch);
    if (!json_is(written, '"') || memchr(text.data, '\0', text.size))
        item->type = cJSON_Raw;
    else if (!utf8_is_valid(text)) /* it may be a file's name, whose bytes count */
        replace(&item->valuestring, text);
}

static void note_origins(struct json_tree *tree, struct cursor *cursor, cJSON *item,
                         const cJSON *parent)
{
    struct json *json = &cursor->json;
    char first = json_peek(json);
    const char *start = json->at;
    assert(item && first);
    item->valueint = (int)tree->origins.count;
    *ARRAY_ADD(tree->origins) =
        (struct json_origin){.parent = parent, .line = line_here(tree, cursor)};
    if (first == '{' || first == '[') {
        struct text key = TEXT("");
        json_open(json, first);
        for (cJSON *child = item->child;
             first == '{' ? json_next_key(json, &key) : json_next_element(json);
             child = child->next) {
            struct text name = json_unescape(key, &cursor->scratch);
            if (memchr(name.data, '\0', name.size)) {
                cursor->scratch.size = 0;
                add_printable(&cursor->scratch, key);
                replace(&child->string, buffer_text(&cursor->scratch));
            }
            note_origins(tree, cursor, child, item);
        }
    } else {
        struct text written = json_take(json);
        if (cJSON_IsString(item))
            mend_string(item, written, &cursor->scratch);
    }
    tree->origins.items[item->valueint].written = text_between(start, json->at);
}

static bool syntax_error(struct json_tree *tree, struct cursor *cursor, const char *what)
{
    enum json_status status = cursor->json.status;
    char *fault = status == JSON_OK         ? xformat("there is more after the %s's end", what)
                  : status == JSON_CUT      ? xformat("the file ends before the %s does", what)
                  : status == JSON_TOO_DEEP ? xformat(JSON_TOO_DEEP_MESSAGE, JSON_MAX_NESTING)
                                            : xstrdup("this is not valid JSON");
    error_set(tree->error, "%s: line %d: %s", tree->name, line_here(tree, cursor), fault);
    free(fault);
    return false;
}

static struct cursor cursor_over(struct text text)
{
    struct cursor cursor = {.json = json_over(text), .counted = text.data};
    json_peek(&cursor.json);
    return cursor;
}

static bool take_document(struct json_tree *tree, struct text *text, const char *what)
{
    struct cursor cursor = cursor_over(*text);
    struct text value = json_take(&cursor.json);
    cJSON_Delete(tree->root);
    tree->root = NULL;
    tree->origins.count = 0;
    if (!value.size)
        return syntax_error(tree, &cursor, what);
    *text = text_between(cursor.json.at, cursor.json.end);
    allocate_or_exit();
    json_add_strict(&cursor.scratch, value);
    tree->root = cJSON_Parse(buffer_string(&cursor.scratch));
    cursor.json = json_over(value);
    cursor.json.status = tree->root ? JSON_OK : JSON_BAD;
    if (tree->root)
        note_origins(tree, &cursor, tree->root, NULL);
    line_here(tree, &cursor);
    buffer_free(&cursor.scratch);
    return tree->root || syntax_error(tree, &cursor, what);
}

bool json_tree_read(struct json_tree *tree, struct text text, const char *what)
{
    if (!take_document(tree, &text, what))
        return false;
    struct cursor rest = cursor_over(text);
    return rest.json.status == JSON_CUT || syntax_error(tree, &rest, what);
}

bool json_tree_next(struct json_tree *tree, struct text *text, const char *what)
{
    return cursor_over(*text).json.status != JSON_CUT && take_document(tree, text, what);
}

bool json_tree_close(struct json_tree *tree)
{
    cJSON_Delete(tree->root);
    free(tree->origins.items);
    return !failed(tree->error);
}

const struct json_origin *json_origin(const struct json_tree *tree, const cJSON *item)
{
    assert((size_t)item->valueint < tree->origins.count);
    return &tree->origins.items[item->valueint];
}

static void add_key_path(struct buffer *path, const struct json_tree *tree, const cJSON *item)
{
    const cJSON *parent = json_origin(tree, item)->parent;
    if (!parent)
        return;
    add_key_path(path, tree, parent);
    if (item->string) {
        buffer_printf(path, "%s%s", path->size ? "." : "", item->string);
        return;
    }
    size_t index = 0;
    for (const cJSON *other = parent->child; other != item; other = other->next)
        index++;
    buffer_printf(path, "[%zu]", index);
}

char *json_key_path(const struct json_tree *tree, const cJSON *item)
{
    struct buffer path = {0};
    add_key_path(&path, tree, item);
    return buffer_string(&path);
}

bool json_mistake(struct json_tree *tree, const cJSON *item, const char *format, ...)
{
    if (failed(tree->error))
        return false;
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    char *path = json_key_path(tree, item);
    if (*path)
        buffer_printf(&text, " (at %s)", path);
    error_set(tree->error, "%s: line %d: %s", tree->name, json_origin(tree, item)->line,
              buffer_string(&text));
    free(path);
    buffer_free(&text);
    return false;
}

const cJSON *json_members(struct json_tree *tree, const cJSON *object, const char *what)
{
    if (!cJSON_IsObject(object))
        json_mistake(tree, object, "%s must be an object, in { }", what);
    return failed(tree->error) ? NULL : object->child;
}

const cJSON *json_elements(struct json_tree *tree, const cJSON *list)
{
    if (!cJSON_IsArray(list))
        json_mistake(tree, list, "\"%s\" must be a list, in [ ]", json_key_of(tree, list));
    return failed(tree->error) ? NULL : list->child;
}

const char *json_key_of(const struct json_tree *tree, const cJSON *item)
{
    while (item && !item->string)
        item = json_origin(tree, item)->parent;
    return item ? item->string : "";
}

bool json_is_first(struct json_tree *tree, const cJSON *member)
{
    const cJSON *object = json_origin(tree, member)->parent;
    if (failed(tree->error))
        return false;
    return cJSON_GetObjectItemCaseSensitive(object, member->string) == member ||
           json_mistake(tree, member, "\"%s\" is given twice", member->string);
}

cJSON *json_new_object(void)
{
    allocate_or_exit();
    return cJSON_CreateObject();
}

void json_add_integer(cJSON *object, const char *key, int64_t value)
{
    char *digits = xformat("%" PRId64, value);
    cJSON_AddRawToObject(object, key, digits);
    free(digits);
}

void json_add_line(struct buffer *out, cJSON *object)
{
    char *line = cJSON_PrintUnformatted(object);
    buffer_printf(out, "%s\n", line);
    free(line);
    cJSON_Delete(object);
}
