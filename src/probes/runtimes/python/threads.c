/* Before 3.12 nothing announces a thread, least of all one that C code has made. But each stores
 * its new state with pthread_setspecific, so the interpreter's own import of that is replaced. */
#include "probes/runtimes/python/python.h"
#include "probes/runtimes/shared/imports.h"

#include <pthread.h>

static void (*greet_thread)(void *thread_state);

static int set_specific(pthread_key_t key, const void *value)
{
    int error = pthread_setspecific(key, value);
    if (value && value == py.PyGILState_GetThisThreadState())
        greet_thread((void *)value);
    return error;
}

bool threads_follow(void (*greet)(void *thread_state))
{
    greet_thread = greet;
    /* A program may have a stub of its own for a function, but never a copy of this text. */
    return import_replace(type_body(py.PyCode_Type)->name, "pthread_setspecific",
                          (void *)set_specific);
}
