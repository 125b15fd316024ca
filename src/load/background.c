#include "src/load/background.h"

#include "base/files.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void end_at_once(void)
{
    _exit(EXIT_FAILURE);
}

/* The child must run none of the browser's handlers, which would hand the terminal back. */
static _Noreturn void load_in_child(const struct loader *loader, const char *path,
                                    const sigset_t *mask)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    forget_all_on_exit();
    atexit(end_at_once);
    close(STDERR_FILENO);
    open("/dev/null", O_WRONLY);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    sigprocmask(SIG_SETMASK, mask, NULL);
    _exit(
        !load_files(&(char *){(char *)path}, 1, &loader->options, loader->database, loader->error));
}

bool loader_start(struct loader *loader, const char *path, struct error *error)
{
    loader->database = xformat("%s/tracetui-XXXXXX", temporary_directory());
    loader->error =
        mmap(NULL, sizeof *error, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int file = loader->error == MAP_FAILED ? -1 : mkstemp(loader->database);
    if (file >= 0) {
        /* Only the name is wanted: a hangup then leaves nothing behind. */
        close(file);
        unlink(loader->database);
        remove_on_exit(loader->database);
        sigset_t all, before;
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &before);
        if (!(loader->process = fork()))
            load_in_child(loader, path, &before);
        sigprocmask(SIG_SETMASK, &before, NULL);
    }
    if (loader->process > 0)
        return true;
    error_set(error, "cannot load %s into %s: %s", path, temporary_directory(), strerror(errno));
    loader_stop(loader);
    return false;
}

bool loader_finish(struct loader *loader, const char *name, struct db **db, struct error *error)
{
    int status = -1;
    if (!waitpid(loader->process, &status, WNOHANG))
        return false;
    loader->process = 0;
    *db = status ? NULL : db_open(loader->database, name, error);
    if (status && failed(loader->error))
        error_set(error, "%s", loader->error->message);
    else if (status)
        error_set(error, "%s could not be loaded; tracetui load makes a database of it", name);
    loader_stop(loader);
    return true;
}

void loader_stop(struct loader *loader)
{
    if (!loader->database)
        return;
    if (loader->process > 0) {
        kill(loader->process, SIGTERM);
        waitpid(loader->process, NULL, 0);
    }
    unlink(loader->database);
    forget_on_exit(loader->database);
    free(loader->database);
    if (loader->error != MAP_FAILED)
        munmap(loader->error, sizeof *loader->error);
    *loader = (struct loader){0};
}
