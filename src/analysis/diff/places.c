/* Two runs are often made in two checkouts, or by two installations of a runtime. The directory at
 * which their paths part is then noise. */
#include "analysis/diff/noise.h"

#include "analysis/words.h"
#include "base/map.h"

enum {
    MOST_FUNCTIONS = 20000 /* of each run */
};

static void add_root(struct noise *noise, struct text root)
{
    for (size_t i = 0; i < noise->root_count; i++)
        if (text_equal(root, noise->roots[i]))
            return;
    if (root.size > 1 && *root.data == '/' && noise->root_count < MOST_ROOTS)
        noise->roots[noise->root_count++] = root;
}

static struct text parent_of(struct text path)
{
    size_t size = path.size - path_name(path).size;
    return (struct text){path.data, size - (size > 0)};
}

/* Of one file as each run knew it. */
static void learn_from_paths(struct noise *noise, struct text left, struct text right)
{
    while (left.size && right.size && text_equal(path_name(left), path_name(right))) {
        left = parent_of(left);
        right = parent_of(right);
    }
    add_root(noise, left);
    add_root(noise, right);
}

static uint64_t identity(const struct function *function)
{
    return text_hash(text_of(function->name)) ^ text_hash(path_name(text_of(function->file))) * 31;
}

/* Maps each function's identity to its id, or to -1 if it is in several files, as __init__ may be.
 */
static struct map functions_of(struct db *db)
{
    struct map ids = {0};
    for (int64_t id = 1; id <= MIN(db_summary(db)->functions, MOST_FUNCTIONS); id++) {
        const struct function *function = db_function(db, id);
        int64_t *known = function->file ? map_at(&ids, identity(function)) : NULL;
        if (known && !*known)
            *known = id;
        else if (known && *known > 0 && strcmp(db_function(db, *known)->file, function->file))
            *known = -1;
    }
    return ids;
}

void noise_learn_places(struct noise *noise, struct db *left, struct db *right)
{
    const char *directories[] = {db_property(left, "directory"), db_property(right, "directory")};
    if (directories[0] && directories[1] && strcmp(directories[0], directories[1])) {
        add_root(noise, text_of(directories[0]));
        add_root(noise, text_of(directories[1]));
    }
    struct map lefts = functions_of(left), rights = functions_of(right);
    for (int64_t id = 1; id <= MIN(db_summary(left)->functions, MOST_FUNCTIONS); id++) {
        const struct function *function = db_function(left, id);
        int64_t twin = function->file && map_get(&lefts, identity(function)) == id
                           ? map_get(&rights, identity(function))
                           : 0;
        if (twin > 0)
            learn_from_paths(noise, text_of(function->file),
                             text_of(db_function(right, twin)->file));
    }
    map_free(&lefts);
    map_free(&rights);
}

size_t root_size(const struct noise *noise, struct text text)
{
    size_t longest = 0;
    for (size_t i = 0; i < noise->root_count; i++) {
        struct text root = noise->roots[i], after = text_after(text, root.size);
        bool goes_on =
            after.size && (is_word_byte(*after.data) || *after.data == '-' ||
                           (*after.data == '.' && leading_word(text_after(after, 1)).size));
        if (root.size > longest && text_starts(text, root) && !goes_on)
            longest = root.size;
    }
    return longest;
}
