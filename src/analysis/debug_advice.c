#include "analysis/debug_advice.h"

#include "query/frames.h"

#include <glob.h>
#include <stdio.h>
#include <unistd.h>

#define PACKAGE_LISTS "/var/lib/dpkg/info/"

/* With /usr merged, a package may list /bin/ls for /usr/bin/ls. */
static bool lists(const char *list, const char *path)
{
    FILE *file = fopen(list, "re");
    char *line = NULL;
    size_t room = 0;
    bool is_listed = false;
    while (file && !is_listed && getline(&line, &room, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        is_listed = !strcmp(line, path) || (!strncmp(path, "/usr/", 5) && !strcmp(line, path + 4));
    }
    if (file)
        fclose(file);
    free(line);
    return is_listed;
}

/* The Debian package of this machine that a file came from, or NULL. Free it. */
static char *package_of(const char *path)
{
    glob_t found = {0};
    char *package = NULL;
    glob(PACKAGE_LISTS "*.list", GLOB_NOSORT, NULL, &found);
    for (size_t i = 0; !package && i < found.gl_pathc; i++) {
        const char *name = found.gl_pathv[i] + strlen(PACKAGE_LISTS);
        if (lists(found.gl_pathv[i], path))
            package = xformat("%.*s", (int)MIN(strcspn(name, ":"), strlen(name) - 5), name);
    }
    globfree(&found);
    return package;
}

/* The whole path of a module, from the trace's list of those without lines; or NULL. Free it. */
static char *path_of(struct db *db, struct text module)
{
    for (const char *at = db_property(db, WITHOUT_LINES); at && *at;) {
        const char *end = strstr(at, ", ");
        struct text path = end ? text_between(at, end) : text_of(at);
        if (path.size > module.size && path.data[path.size - module.size - 1] == '/' &&
            text_equal(text_after(path, path.size - module.size), module))
            return text_copy(path);
        at = end ? end + 2 : NULL;
    }
    return NULL;
}

bool add_debug_advice(struct buffer *advice, struct db *db, const struct call *frame)
{
    struct buffer module = {0};
    query_module(db, frame, &module);
    char *path = module.size ? path_of(db, buffer_text(&module)) : NULL;
    buffer_free(&module);
    if (!path)
        return false;
    char *package = package_of(path);
    buffer_printf(advice, "%s has no debug information; for its names and lines, ", path);
    if (package)
        buffer_printf(advice, "install %s-%s", package,
                      strcmp(package, "libc6") ? "dbgsym" : "dbg");
    else if (!strncmp(path, "/usr/", 5) && !access("/var/lib/rpm", F_OK))
        buffer_printf(advice, "install its -debuginfo package");
    else
        buffer_printf(advice, "put its debug file in /usr/lib/debug/.build-id, or use a copy "
                              "that has it");
    buffer_printf(advice, ", and record again");
    free(package);
    free(path);
    return true;
}
