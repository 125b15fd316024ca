/* Meeting Node.js. Options such as --require and --import would show in the program, change the
 * order of its first callbacks, and end it if they failed. So none is used. Each thread of
 * JavaScript asks for the process's id just before it runs the program's code, from a function that
 * JavaScript has called, and there it is safe to load a module. */
#include "probes/core/process.h"
#include "probes/runtimes/node/api.h"

#include <errno.h>
#include <link.h>
#include <unistd.h>

#define PREPARING "_ZN4node18PatchProcessObjectERKN2v820FunctionCallbackInfoINS0_5ValueEEE"
#define LOAD_MODULE                                                                               \
    "_Z30napi_module_register_by_symbolN2v85LocalINS_6ObjectEEENS0_INS_5ValueEEENS0_INS_7Context" \
    "EEEPFP12napi_value__P10napi_env__S8_Ei"
#define CALL "_ZN2v88Function4CallENS_5LocalINS_7ContextEEENS1_INS_5ValueEEEiPS5_"

enum {
    NODE_API_VERSION = 8
};

/* Only its presence matters. */
extern void napi_run_script(void) __attribute__((weak, visibility("default")));

struct node_api node;
static uintptr_t preparing, preparing_size;

/* The names spell each function's types, so one that has changed is not found. */
static bool find_api(void)
{
#define FIND(result, name, parameters) API_FIND(RTLD_DEFAULT, node, name) &&
#define FIND_AS(name, symbol) (*(void **)&node.name = dlsym(RTLD_DEFAULT, symbol))
    return NODE_API(FIND) FIND_AS(current_isolate, "_ZN2v87Isolate10GetCurrentEv") &&
           FIND_AS(current_context, "_ZN2v87Isolate17GetCurrentContextEv") &&
           FIND_AS(new_object, "_ZN2v86Object3NewEPNS_7IsolateE") && FIND_AS(call, CALL) &&
           FIND_AS(load_module, LOAD_MODULE);
}

static void load_hooks(void)
{
    int saved = errno;
    void *isolate = node.current_isolate();
    node.load_module(node.new_object(isolate), node.new_object(isolate),
                     node.current_context(isolate), node_install, NODE_API_VERSION);
    errno = saved;
}

PROBE_EXPORT pid_t getpid(void)
{
    if (UNLIKELY((uintptr_t)__builtin_return_address(0) - preparing < preparing_size))
        load_hooks();
    return NEXT(getpid) ? NEXT(getpid)() : (pid_t)KERNEL(getpid);
}

/* A snapshot cannot hold our functions. */
static bool builds_snapshot(char **words)
{
    for (; *words; words++)
        if (glob_matches("--build?s*", *words) || glob_matches("--experimental?sea*", *words))
            return true;
    return false;
}

PROBE_CONSTRUCTOR static void start(int count, char **words)
{
    (void)count;
    const ElfW(Sym) *symbol = NULL;
    if (probe.control && napi_run_script && !builds_snapshot(words)) {
        void *function = dlsym(RTLD_DEFAULT, PREPARING);
        if (function && find_api())
            dladdr1(function, &(Dl_info){0}, (void **)&symbol, RTLD_DL_SYMENT);
        preparing = (uintptr_t)function;
        preparing_size = symbol ? symbol->st_size : 0;
        if (!symbol)
            probe_notice("programs with no JavaScript stacks, which need Node.js 18.17 or newer",
                         program_invocation_short_name);
        dlerror();
    }
}
