#include "probes/powershell/exports.h"

#include "probes/console/console.h"
#include "probes/core/lines.h"
#include "probes/core/runs.h"

#include <unistd.h>

/* Runs the statement that follows with `thread`, if anything is being recorded. */
#define WITH(thread) \
    for (struct probe_thread * (thread) = probe_begin(); thread; probe_end(thread), (thread) = NULL)

static PROBE_LOCAL struct spelling value;
static struct claims claims;

static void call_traced(int calls)
{
    for (; calls; calls--) {
        tracetui_ps_enter(FUNCTION_REHEARSED);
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

void tracetui_ps_argument(const char *name)
{
    WITH (thread)
        probe_argument(thread, name, &value);
    spelling_start(&value);
}

static bool look_in_shim(void *context, int argument, char *const *fields, int field_count,
                         struct spelling *text)
{
    int (**look)(int, char *const *, int) = context;
    bool found = (*look)(argument, fields, field_count);
    spell_bytes(text, value.text, value.size);
    spelling_start(&value);
    return found;
}

probe_function tracetui_ps_name_run(probe_function function, int count, const char *const *names,
                                    int (*look)(int, char *const *, int))
{
    struct run_arguments arguments = {&look, count, names, look_in_shim};
    WITH (thread)
        function = probe_name_run(thread, function, &arguments);
    return function;
}

int tracetui_ps_enter(probe_function function)
{
    bool wants_result = false;
    WITH (thread) {
        probe_enter(thread, function, 1);
        wants_result = function & FUNCTION_RESULT && probe_is_kept(thread);
    }
    return wants_result;
}

int tracetui_ps_result_is_secret(void)
{
    bool secret = false;
    WITH (thread) {
        probe_charge(thread);
        secret = probe_result_is_secret(thread);
    }
    return secret;
}

void tracetui_ps_result(void)
{
    WITH (thread)
        if (probe_wants_result(thread))
            probe_result(thread, &value);
    spelling_start(&value);
}

void tracetui_ps_threw(void)
{
    WITH (thread)
        probe_threw(thread, value.text, value.size);
    spelling_start(&value);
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
    tracetui_ps_spell_string(text);
    WITH (thread) {
        probe_argument(thread, "message", &value);
        probe_instant(thread, stream);
    }
    spelling_start(&value);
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

int tracetui_ps_spell(const char *text)
{
    spell(&value, text);
    return !value.is_full;
}

int tracetui_ps_spell_string(const char *text)
{
    spell_string(&value, text, strlen(text), '\'');
    return !value.is_full;
}

int tracetui_ps_spell_message(const char *text)
{
    spell_message(&value, text, strlen(text));
    return !value.is_full;
}

int tracetui_ps_is_secret(const char *name)
{
    return probe_is_secret(name, strlen(name));
}

int tracetui_ps_follows_secret(void)
{
    return probe_current && probe_current->secret_argument;
}

void tracetui_ps_remember_secret(const char *text)
{
    probe_remember_secret(text, strlen(text));
}

int tracetui_ps_shows_field(const char *type, const char *alias, const char *field)
{
    return filter_field(probe.control, type, alias, field);
}
