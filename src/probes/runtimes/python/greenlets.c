/* Greenlets, as gevent and eventlet use them, change a thread's stack with no event. So each of the
 * functions that can switch is replaced by one that keeps its caller's stack meanwhile. Whatever
 * runs next is either coming back to such a function, or is a new greenlet. */
#include "probes/runtimes/python/python.h"

enum {
    API_TYPE = 0,
    API_THROW = 5,
    API_SWITCH = 6,
};

/* None takes more than four words. */
typedef py_object *switcher(void *a, void *b, void *c, void *d);

static switcher *switch_method, *throw_method, *switch_function, *throw_function, *destroy;

void greenlet_begin(struct probe_thread *thread)
{
    struct probe_stack parked;
    python_has_parked = false;
    probe_switch(thread, &parked, &(struct probe_stack){0});
}

static void come_back(struct probe_thread *thread, const struct probe_stack *own)
{
    struct probe_stack parked;
    if (python_has_parked && thread->stack.frames != own->frames)
        probe_switch(thread, &parked, own);
    else if (!python_has_parked && thread->stack.fiber && !probe_depth(thread))
        probe_finish_fiber(thread, own);
    python_has_parked = false;
}

static __attribute__((noinline)) py_object *pass(switcher *original, void *a, void *b, void *c,
                                                 void *d)
{
    struct probe_thread *thread = python_begin(), *parked_on = thread;
    if (!thread)
        return original(a, b, c, d);
    struct probe_stack own = thread->stack;
    python_has_parked = true;
    probe_end(thread);
    py_object *result = original(a, b, c, d);
    if ((thread = probe_begin())) {
        if (python_raising)
            python_unwind(thread, NULL);
        if (standby_is_stale(thread))
            standby_cut(thread);
        if (thread == parked_on)
            come_back(thread, &own);
        probe_end(thread);
    }
    return result;
}

#define PASSING(original)                                               \
    static py_object *on_##original(void *a, void *b, void *c, void *d) \
    {                                                                   \
        return pass(original, a, b, c, d);                              \
    }
PASSING(switch_method)
PASSING(throw_method)
PASSING(switch_function)
PASSING(throw_function)
/* One that is dropped half-way is resumed, to raise GreenletExit. */
PASSING(destroy)

static void replace(void **slot, switcher **original, switcher *function)
{
    *original = (switcher *)*slot;
    probe_patch(slot, (void *)function);
}

void greenlets_follow(py_object *module_dict)
{
    py_object *capsule = destroy ? NULL : item(module_dict, "_C_API");
    if (!capsule || !py.PyCapsule_IsValid(capsule, "greenlet._C_API"))
        return;
    void **api = py.PyCapsule_GetPointer(capsule, "greenlet._C_API");
    struct py_type *type = type_body(api[API_TYPE]);
    replace(&api[API_SWITCH], &switch_function, on_switch_function);
    replace(&api[API_THROW], &throw_function, on_throw_function);
    replace((void **)&type->destroy, &destroy, on_destroy);
    for (struct py_method *method = type->methods; method->name; method++)
        if (!strcmp(method->name, "switch"))
            replace(&method->function, &switch_method, on_switch_method);
        else if (!strcmp(method->name, "throw"))
            replace(&method->function, &throw_method, on_throw_method);
}
