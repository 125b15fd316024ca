/* Finds lenses: by path, in the configuration directory, or built in. The current directory may be
 * anyone's, so nothing is looked for there. */
#include "lens/lens.h"

#include "formats/input.h"

#include <dirent.h>
#include <unistd.h>

#define SUFFIX ".json"

enum {
    MOST_LENS_SIZE = 1 << 20
};

/* Each follows a form feed and a line with its name. */
extern const unsigned char built_in_lenses[];

struct built_in {
    struct text name, json;
};

/* Start with all zero. */
static bool next_built_in(struct built_in *lens)
{
    const char *name =
        strchr(lens->json.data ? lens->json.data : (const char *)built_in_lenses, '\f');
    if (!name)
        return false;
    const char *end = strchrnul(++name, '\n');
    *lens = (struct built_in){text_between(name, end), text_between(end + 1, strchrnul(end, '\f'))};
    return true;
}

/* NULL if there is none. A relative one would lie in the current directory. */
static char *user_directory(void)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    return config && *config == '/' ? xformat("%s/tracetui/lenses", config)
           : home && *home == '/'   ? xformat("%s/.config/tracetui/lenses", home)
                                    : NULL;
}

/* NULL if the user has no such lens. */
static char *user_path(const char *name)
{
    char *directory = user_directory();
    char *path = directory ? xformat("%s/%s" SUFFIX, directory, name) : NULL;
    free(directory);
    if (path && !access(path, F_OK))
        return path;
    free(path);
    return NULL;
}

static struct text without_suffix(struct text name)
{
    name.size -= text_ends(name, TEXT(SUFFIX)) ? strlen(SUFFIX) : 0;
    return name;
}

static bool read_file(struct lens *lens, struct rules *rules, struct error *error)
{
    struct error cause = {0};
    struct input input = {.name = lens->path};
    if (input_open(&input, lens->path, &cause) && input_need(&input, MOST_LENS_SIZE))
        error_set(&cause, "is larger than 1 MB, the most that a lens may be");
    if (failed(&cause))
        error_set(error, "%s: %s", lens->path, cause.message);
    else
        lens_parse(lens, input_window(&input), rules, error);
    input_close(&input);
    return !failed(error);
}

bool lens_open(struct lens *lens, const char *name, struct rules *rules, struct error *error)
{
    const char *slash = strrchr(name, '/');
    *lens = slash ? (struct lens){.name = text_copy(without_suffix(text_of(slash + 1))),
                                  .path = xstrdup(name)}
                  : (struct lens){.name = xstrdup(name), .path = user_path(name)};
    if (lens->path)
        return read_file(lens, rules, error);
    for (struct built_in built_in = {0}; next_built_in(&built_in);)
        if (text_equal(built_in.name, text_of(name)))
            return lens_parse(lens, built_in.json, rules, error);
    if (text_ends(text_of(name), TEXT(SUFFIX)))
        return FAIL(error, "there is no lens named '%1$s'; for a file, say ./%1$s", name);
    return FAIL(error, "there is no lens named '%s'; 'tracetui lens' lists them", name);
}

bool lens_was_recorded(const struct db *db, const char *name)
{
    const char *names = db ? db_property(db, "lenses") : NULL;
    for (const char *at = names, *end; at; at = *end ? end + 1 : NULL)
        if (text_equal(text_between(at, end = strchrnul(at, '\n')), text_of(name)))
            return true;
    return false;
}

/* One that is wrong stays in the list, so that it neither vanishes nor hides the rest. */
static void add_lens(struct lens_list *list, struct text name)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(name, (struct text){list->items[i].name, strlen(list->items[i].name)}))
            return;
    struct error error = {0};
    struct lens *lens = ARRAY_ADD(*list);
    char *copy = text_copy(name);
    if (!lens_open(lens, copy, NULL, &error))
        lens->mistake = xstrdup(error.message);
    free(copy);
}

static int by_name(const void *a, const void *b, void *db)
{
    const char *first = ((const struct lens *)a)->name, *second = ((const struct lens *)b)->name;
    int order = lens_was_recorded(db, second) - lens_was_recorded(db, first);
    return order ? order : strcmp(first, second);
}

struct lens_list lens_list(const struct db *db)
{
    struct lens_list list = {0};
    char *path = user_directory();
    DIR *directory = path ? opendir(path) : NULL;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (*entry->d_name != '.' && text_ends(text_of(entry->d_name), TEXT(SUFFIX)))
            add_lens(&list, without_suffix(text_of(entry->d_name)));
    if (directory)
        closedir(directory);
    free(path);
    for (struct built_in built_in = {0}; next_built_in(&built_in);)
        add_lens(&list, built_in.name);
    if (list.items)
        qsort_r(list.items, list.count, sizeof *list.items, by_name, (void *)db);
    return list;
}

void lens_list_free(struct lens_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        lens_free(&list->items[i]);
    free(list->items);
    *list = (struct lens_list){0};
}
