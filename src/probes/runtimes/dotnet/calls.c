/* Calls that need more than an enter and a leave: for their values, type arguments, counters, runs
 * or async state. */
#include "probes/runtimes/dotnet/dotnet.h"

#include "probes/core/runs.h"

#include <errno.h>
#include <stdlib.h>

static PROBE_LOCAL struct activation *innermost;

/* The innermost call's, if it has one. */
static struct activation *top_activation(const struct probe_thread *thread)
{
    return innermost && innermost->depth == probe_depth(thread) ? innermost : NULL;
}

/* Ends those of the calls that have been left. */
static void release(struct probe_thread *thread)
{
    while (innermost && innermost->depth > probe_depth(thread)) {
        struct activation *ended = innermost;
        innermost = ended->outer;
        if (ended->task)
            task_leave(thread, ended);
        console_left(thread, ended->method);
        free(ended);
    }
}

static void enter_step(struct probe_thread *thread, struct activation *activation,
                       const struct site *site)
{
    struct value values[1 + ARGUMENTS_MOST];
    arguments_find(activation->method, site, values);
    probe_function function = task_step(thread, activation, *values);
    if (!function)
        return;
    struct run run = activation->run;
    bool resumes_run = run.key && (!activation->outer || activation->outer->run.key != run.key);
    if (resumes_run && !(function & FUNCTION_TRACED))
        function = run.resumed | FUNCTION_KNOWN | FUNCTION_TRACED;
    if (probe_wants_arguments(thread, function))
        arguments_record(thread, activation, values);
    activation_enter(thread, activation, function);
    if (resumes_run)
        probe_run(thread, run.key, "");
}

static void enter_method(struct probe_thread *thread, struct activation *activation,
                         const struct site *site)
{
    struct method *method = activation->method;
    probe_function function = method->function;
    struct value values[1 + ARGUMENTS_MOST];
    bool wants_arguments = probe_wants_arguments(thread, function);
    if (wants_arguments || function & FUNCTION_RUNS)
        arguments_find(method, site, values);
    if (function & FUNCTION_RUNS)
        function = run_begin(thread, activation, values);
    if (method->role == ROLE_START) {
        task_start(thread, activation, function, wants_arguments ? values : NULL);
        return;
    }
    if (wants_arguments)
        arguments_record(thread, activation, values);
    activation_enter(thread, activation, function);
}

void call_enter(struct probe_thread *thread, struct method *method, const struct site *site)
{
    int saved = errno;
    struct activation *activation = NULL;
    memory_count(thread);
    if (method->role >= ROLE_SET_RESULT) {
        struct activation *caller = top_activation(thread);
        if (caller && caller->task && caller->method->role == ROLE_STEP)
            task_complete(thread, caller, method, site);
    } else {
        activation = malloc(sizeof *activation);
    }
    if (activation) {
        memset(activation, 0, offsetof(struct activation, references));
        activation->outer = innermost;
        activation->from = position_calling(thread, site);
        activation->depth = probe_depth(thread) + 1;
        activation->method = method_entered(method, site);
        activation->run = innermost ? innermost->run : (struct run){0};
        innermost = activation;
        (method->role == ROLE_STEP ? enter_step : enter_method)(thread, activation, site);
    } else {
        probe_enter(thread, FUNCTION_KNOWN, method->id);
    }
    position_begin(thread->stack.top, method, site->frame);
    errno = saved;
}

void call_leave(struct probe_thread *thread, const struct method *method, const struct site *site)
{
    int saved = errno;
    memory_count(thread);
    if (task_awaits_step(thread, innermost) && innermost->method->id == method->id)
        probe_leave(thread);
    if (probe_unwind(thread, method->id)) {
        release(thread);
        struct activation *activation = top_activation(thread);
        if (activation && activation->task)
            task_leave(thread, activation);
        if (activation && probe_wants_result(thread))
            result_record(thread, activation, site);
        probe_leave(thread);
        release(thread);
    }
    errno = saved;
}

void call_unwind(struct probe_thread *thread, const struct value_text *exception)
{
    memory_count(thread);
    probe_threw(thread, exception->text, exception->size);
    probe_leave(thread);
    release(thread);
}
