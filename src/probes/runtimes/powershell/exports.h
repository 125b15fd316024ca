/* What the shim calls; shim/Probe.cs declares the same. Text is UTF-8, a truth is an int, and a
 * value is a number from shim/Handles.cs. */
#pragma once

#include "probes/runtimes/shared/script_values.h"

/* Runs the statement that follows with `thread`, if anything is being recorded. */
#define WITH(thread) \
    for (struct probe_thread * (thread) = probe_begin(); thread; probe_end(thread), (thread) = NULL)

/* exports.c */

/* Takes the hook out of the environment again, and gives the program's own hooks, or NULL. */
PROBE_EXPORT const char *tracetui_ps_attach(void);
PROBE_EXPORT void tracetui_ps_started(const char *runtime);
PROBE_EXPORT void tracetui_ps_notice(const char *kind, const char *place);
/* The time from now to the next enter or leave is the probe's. */
PROBE_EXPORT void tracetui_ps_charge(void);
PROBE_EXPORT void tracetui_ps_name_thread(const char *name);

PROBE_EXPORT probe_function tracetui_ps_define(const char *name, const char *alias,
                                               const char *module, const char *file, uint32_t line,
                                               int own, const char *parameters);
PROBE_EXPORT int tracetui_ps_wants_arguments(probe_function function);
/* `look` gives the value that run_arguments.look is to format, or 0. */
PROBE_EXPORT probe_function tracetui_ps_name_run(probe_function function, int count,
                                                 const char *const *names,
                                                 script_value (*look)(int, char *const *, int));
PROBE_EXPORT void tracetui_ps_end_run(int count, const char *const *names,
                                      script_value (*look)(int, char *const *, int));
/* `from` is the caller's line, or 0. Gives whether the call's result is wanted. */
PROBE_EXPORT int tracetui_ps_enter(probe_function function, int from);
/* The innermost call is at this line. It says so before whatever may print or use the system. */
PROBE_EXPORT void tracetui_ps_stand(int line);
PROBE_EXPORT void tracetui_ps_threw(script_value exception, int line);
/* An error in the innermost call, which may go on after it. */
PROBE_EXPORT void tracetui_ps_throw(script_value exception);
PROBE_EXPORT void tracetui_ps_leave(void);

PROBE_EXPORT int tracetui_ps_wants_lines(const char *file, const char *module, int own);
PROBE_EXPORT uint32_t tracetui_ps_source(const char *file, const char *text,
                                         const struct raw_place *places, int count);
PROBE_EXPORT void tracetui_ps_hit(uint32_t statement);

/* A message of the named stream, such as "warning". */
PROBE_EXPORT void tracetui_ps_message(const char *stream, const char *text);
/* Text that the running call gave Write-Host, and another thread may print. */
PROBE_EXPORT void tracetui_ps_claim(const char *text);
/* Around the printing of such text. The styles are for console_style. */
PROBE_EXPORT void tracetui_ps_begin_write(const char *style);
PROBE_EXPORT void tracetui_ps_end_write(const char *style);

/* collections.c */

enum manner {
    MANNER_VALUE,
    MANNER_KEY,    /* a word has no quotes */
    MANNER_PLAIN,  /* a string has none, and is not masked */
    MANNER_THROWN, /* an exception */
};

struct shim_values {
    void (*format_text)(script_value value, int depth, enum manner manner);
    /* Of a string, in at most four bytes a character. Gives the size. */
    int (*start_of)(script_value value, char *room, int characters);
    void (*visit)(script_value collection, item_visitor *visitor, void *context);
};

extern __attribute__((visibility("hidden"))) struct language powershell_language;

void powershell_format(struct value_text *out, script_value value, int depth, enum manner manner);

PROBE_EXPORT void tracetui_ps_values(const struct shim_values *values);
PROBE_EXPORT void tracetui_ps_argument(const char *name, script_value value);
PROBE_EXPORT void tracetui_ps_result(script_value value);
/* These five are for shim_values.format_text, and add to what it was asked for. */
PROBE_EXPORT void tracetui_ps_format(const char *text);
PROBE_EXPORT void tracetui_ps_format_string(const char *text);
PROBE_EXPORT void tracetui_ps_format_message(const char *text);
PROBE_EXPORT void tracetui_ps_format_list(script_value list, int count, int depth);
PROBE_EXPORT void tracetui_ps_format_map(script_value map, int count, int depth);
/* With no `field`, whether any rule names fields of the type. */
PROBE_EXPORT int tracetui_ps_shows_field(const char *type, const char *alias, const char *field);

/* changes.c */

struct shim_change {
    enum variable_kind kind;
    unsigned flags;
    uint32_t statement;
    int is_secret;
    script_value holder, key; /* of an item, or of a table's key that is a word */
    script_value value;       /* 0 if it was deleted */
    uint64_t owner, identity;
};

PROBE_EXPORT int tracetui_ps_wants_variables(const char *name, const char *alias,
                                             const char *module, const char *file, uint32_t line,
                                             int own, const char *parameters);
/* Of the innermost call. */
PROBE_EXPORT int tracetui_ps_is_shown(void);
PROBE_EXPORT int tracetui_ps_wants_changes(void);
/* An item has no name. */
PROBE_EXPORT void tracetui_ps_change(const struct shim_change *given, const char *name,
                                     const char *through);
PROBE_EXPORT void tracetui_ps_change_to_argument(const struct shim_change *given, const char *name);
PROBE_EXPORT int tracetui_ps_is_secret(const char *name);
PROBE_EXPORT int tracetui_ps_is_secret_option(const char *word);
PROBE_EXPORT void tracetui_ps_remember(script_value secret);
