/* What the shim calls; shim/Probe.cs declares the same. Text is UTF-8, and a truth is an int. A
 * value is spelled piece by piece into a buffer of the thread's, which its taker empties. */
#pragma once

#include "probes/core/probe.h"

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
PROBE_EXPORT void tracetui_ps_argument(const char *name);
/* `look` spells a value as run_arguments.look does. */
PROBE_EXPORT probe_function tracetui_ps_name_run(probe_function function, int count,
                                                 const char *const *names,
                                                 int (*look)(int, char *const *, int));
/* Gives whether the call's result is wanted. */
PROBE_EXPORT int tracetui_ps_enter(probe_function function);
PROBE_EXPORT int tracetui_ps_result_is_secret(void);
PROBE_EXPORT void tracetui_ps_result(void);
PROBE_EXPORT void tracetui_ps_threw(void);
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

/* These three give whether there is room for more. */
PROBE_EXPORT int tracetui_ps_spell(const char *text);
PROBE_EXPORT int tracetui_ps_spell_string(const char *text);
PROBE_EXPORT int tracetui_ps_spell_message(const char *text);
PROBE_EXPORT int tracetui_ps_is_secret(const char *name);
/* Whether an earlier argument of this call was the name of a secret. */
PROBE_EXPORT int tracetui_ps_follows_secret(void);
PROBE_EXPORT void tracetui_ps_remember_secret(const char *text);
/* With no `field`, whether any rule names fields of the type. */
PROBE_EXPORT int tracetui_ps_shows_field(const char *type, const char *alias, const char *field);
