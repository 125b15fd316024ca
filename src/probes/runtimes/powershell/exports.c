#include "probes/runtimes/powershell/exports.h"

#include "probes/console/console.h"
#include "probes/core/lines.h"
#include "probes/core/runs.h"
#include "probes/runtimes/shared/uncaught.h"

#include <unistd.h>

/* Every frame has this. Its code is the line that it last said it was at. */
enum {
    KEY = 1
};

/* An error has left the outermost call, and PowerShell will print it. */
static PROBE_LOCAL bool is_reporting;
static struct claims claims;

static void call_traced(int calls)
{
    for (; calls; calls--) {
        tracetui_ps_enter(FUNCTION_REHEARSED, 0);
        tracetui_ps_leave();
    }
}

static void call_untraced(int calls)
{
    (void)calls;
}

void tracetui_ps_started(const char *runtime)
{
    probe_runtime(runtime);
    probe_calibrate(call_traced, call_untraced);
}

void tracetui_ps_notice(const char *kind, const char *place)
{
    probe_notice(kind, place);
}

void tracetui_ps_charge(void)
{
    WITH (thread)
        probe_charge(thread);
}

void tracetui_ps_name_thread(const char *name)
{
    WITH (thread)
        probe_name_thread(thread, name);
}

probe_function tracetui_ps_define(const char *name, const char *alias, const char *module,
                                  const char *file, uint32_t line, int own, const char *parameters)
{
    return probe_define(&(struct function_facts){.name = name,
                                                 .alias = alias,
                                                 .module = module,
                                                 .file = file,
                                                 .line = line,
                                                 .own = own,
                                                 .parameters = parameters});
}

int tracetui_ps_wants_arguments(probe_function function)
{
    bool wants = false;
    WITH (thread)
        wants = probe_wants_arguments(thread, function);
    return wants;
}

static bool look_in_shim(void *context, int argument, char *const *fields, int field_count,
                         struct value_text *text)
{
    script_value (**look)(int, char *const *, int) = context;
    script_value found = (*look)(argument, fields, field_count);
    if (found)
        powershell_format(text, found, 0, MANNER_PLAIN);
    return found;
}

probe_function tracetui_ps_name_run(probe_function function, int count, const char *const *names,
                                    script_value (*look)(int, char *const *, int))
{
    struct run_arguments arguments = {
        .context = &look, .count = count, .names = names, .look = look_in_shim};
    WITH (thread)
        function = probe_name_run(thread, function, &arguments);
    return function;
}

void tracetui_ps_end_run(int count, const char *const *names,
                         script_value (*look)(int, char *const *, int))
{
    struct run_arguments arguments = {
        .context = &look, .count = count, .names = names, .look = look_in_shim};
    WITH (thread)
        if (thread->stack.top->function & FUNCTION_RUNS)
            probe_end_run(thread, &arguments);
}

void tracetui_ps_stand(int line)
{
    WITH (thread)
        if (thread->stack.top->key == KEY)
            thread->stack.top->code = raw_at_line(line);
}

static uint32_t locate(const struct probe_thread *thread)
{
    return thread->stack.top->key == KEY ? (uint32_t)thread->stack.top->code : 0;
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct locator locator = {.locate = locate};
    locator_add(&locator);
}

int tracetui_ps_enter(probe_function function, int from)
{
    bool wants_result = false;
    WITH (thread) {
        if (UNLIKELY(is_reporting))
            mark_uncaught(thread, is_reporting = false);
        from = thread->stack.top->key == KEY ? from : 0;
        probe_enter_from(thread, function, KEY, 0, raw_at_line(from))->code = 0;
        wants_result = function & FUNCTION_RESULT && probe_is_kept(thread);
    }
    return wants_result;
}

void tracetui_ps_threw(script_value exception, int line)
{
    struct value_text text;
    value_text_start(&text);
    WITH (thread) {
        probe_charge(thread);
        powershell_format(&text, exception, 0, MANNER_THROWN);
        if (probe_is_kept(thread))
            probe_stand(thread, raw_at_line(line));
        probe_threw(thread, text.text, text.size);
        if (probe_depth(thread) == 1)
            mark_uncaught(thread, is_reporting = true);
    }
}

void tracetui_ps_throw(script_value exception)
{
    struct value_text text;
    value_text_start(&text);
    WITH (thread) {
        probe_charge(thread);
        powershell_format(&text, exception, 0, MANNER_THROWN);
        probe_throw(thread, &text);
    }
}

void tracetui_ps_leave(void)
{
    WITH (thread)
        if (probe_depth(thread))
            probe_leave(thread);
}

int tracetui_ps_wants_lines(const char *file, const char *module, int own)
{
    return probe_wants_lines(file, module, own);
}

uint32_t tracetui_ps_source(const char *file, const char *text, const struct raw_place *places,
                            int count)
{
    probe_source(file, text);
    return probe_statements(file, places, (size_t)count);
}

void tracetui_ps_hit(uint32_t statement)
{
    WITH (thread)
        probe_hit(thread, statement);
}

void tracetui_ps_message(const char *stream, const char *text)
{
    struct value_text message;
    value_text_start(&message);
    WITH (thread) {
        format_string(&message, text, strlen(text), '\'');
        probe_argument(thread, "message", &message);
        probe_instant(thread, stream);
    }
}

void tracetui_ps_claim(const char *text)
{
    WITH (thread)
        console_claim(thread, &claims, STDOUT_FILENO, text, strlen(text));
}

void tracetui_ps_begin_write(const char *style)
{
    console_style(style);
    console_flushing = &claims;
}

void tracetui_ps_end_write(const char *style)
{
    console_flushing = NULL;
    console_style(style);
}

/* What was never printed went to a file or a variable. */
__attribute__((destructor)) static void withdraw_claims(void)
{
    if (claims.first)
        WITH (thread)
            console_withdraw(thread, &claims, 0);
}
