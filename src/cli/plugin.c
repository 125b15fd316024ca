/* Commands that other programs provide. */
#include "cli/command.h"

#include "base/error.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Unlike execvp, this passes over an empty or relative entry: the current directory may be
 * anyone's, and a mistyped file name must not run what lies there. */
static char *find_program(const char *name)
{
    for (const char *at = getenv("PATH"), *end; at; at = *end ? end + 1 : NULL) {
        end = strchrnul(at, ':');
        char *path = xformat("%.*s/tracetui-%s", (int)(end - at), at, name);
        struct stat status;
        if (*at == '/' && !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK))
            return path;
        free(path);
    }
    return NULL;
}

int run_plugin(char **argv)
{
    const char *name = argv[1];
    bool could_be = *name && *name != '-' && !strchr(name, '/') && lstat(name, &(struct stat){0});
    char *path = could_be ? find_program(name) : NULL;
    if (!path)
        return -1;
    argv[1] = path;
    execv(path, argv + 1);
    tell("%s: %s", path, strerror(errno));
    free(path);
    return EXIT_FAILURE;
}
