/* A library is loaded afresh each time, and is really gone once it is closed. */
#include "common.h"
#include <dlfcn.h>

#ifdef LIBRARY
static int count;
static __thread int own = 5;
__attribute__((constructor)) static void loaded(void) { puts("loaded"); }
__attribute__((destructor)) static void unloaded(void) { puts("unloaded"); }
int next(int (*back)(int)) { return back(++count + own++); }
#else
CALLED int twice(int n) { return 2 * n; }

int main(int count, char **words)
{
    char path[4096];
    sprintf(path, "%s.so", words[0]);
    for (int i = 0; i < 4; i++) {
        void *library = dlopen(path, i % 2 ? RTLD_LAZY | RTLD_DEEPBIND : RTLD_NOW | RTLD_GLOBAL);
        int (*next)(int (*)(int)) = dlsym(library, "next");
        SHOW(next(twice)), SHOW(next(twice)), SHOW(dlclose(library));
        SHOW(dlopen(path, RTLD_NOW | RTLD_NOLOAD)), SHOW(dlsym(RTLD_DEFAULT, "next"));
    }
}
#endif
