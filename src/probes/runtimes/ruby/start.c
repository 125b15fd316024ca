/* Tracing starts when the interpreter asks for RUBYLIB: its VM is up by then, and no Ruby code has
 * run. So no variable or option is needed, and a static build is traced as a shared one is. */
#include "probes/core/internal.h"
#include "probes/runtimes/ruby/ruby.h"
#include "probes/runtimes/shared/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LIBRUBY "libruby*.so*"

static atomic_bool is_awaited;
static rb_value rehearsal;

static void run(const char *method, int calls)
{
    ruby.rb_funcallv(rehearsal, ruby.rb_intern(method), 1, &(rb_value){small_integer(calls)});
}

static void run_traced(int calls)
{
    run("traced", calls);
}

/* A method in C costs what a call does, and has no event. */
static void run_plain(int calls)
{
    run("plain", calls);
}

static const struct rb_iseq *examples[2];

static void note_example(rb_value data, struct rb_event *event)
{
    (void)data;
    examples[!!examples[0]] = event->frame->iseq;
}

static bool prepare_rehearsal(void)
{
    static const char code[] =
        "o = Object.new\n"
        "def o.empty() end\n"
        "def o.traced(n) (empty; n -= 1) while n > 0 end\n"
        "def o.plain(n) (itself; n -= 1) while n > 0 end\n"
        "def o.few() _a=_b=_c=_d=_e=_f=_g=_h=_i=_j=_k=_l=_m=0 if @no end\n"
        "def o.many() _a=_b=_c=_d=_e=_f=_g=_h=_i=_j=_k=_l=_m=_n=_o=_p=_q=_r=_s=0 if @no end\n"
        "o";
    int failed = 0;
    ruby.rb_gc_register_address(&rehearsal);
    rehearsal = ruby.rb_eval_string_protect(code, &failed);
    return !failed;
}

static void rehearse(void)
{
    static struct method empty = {.file = 1, .has_frame = true};
    add_hook(note_example, EVENT_CALL);
    ruby.rb_funcallv(rehearsal, ruby.rb_intern("few"), 0, NULL);
    ruby.rb_funcallv(rehearsal, ruby.rb_intern("many"), 0, NULL);
    ruby.rb_remove_event_hook(note_example);
    arguments_start(examples, (uint32_t[]){13, 19});
    if (probe.options & RAW_OPTION_VARIABLES)
        layouts_start(*examples, "_a");

    ruby_rehearsed = &empty;
    calls_hear(true);
    empty.function = FUNCTION_REHEARSED;
    probe_calibrate(run_traced, run_plain);
    empty.function = FUNCTION_KNOWN;
    ruby_hidden_cost = probe_measure(run_traced, run_plain) / 256;
    ruby_rehearsed = NULL;
    calls_hear(false);
    rehearsal = 0;
    /* What was learned of methods before lacks their parameters. */
    ruby_compilations++;
}

/* Code that has once been traced stays slower, and is not compiled. So a program that starts paused
 * has no rehearsal until it is resumed. */
void ruby_hear_calls(void)
{
    if (rehearsal)
        fibers_aside(rehearse);
    calls_hear(true);
}

static void start_tracing(void)
{
    char name[32];
    snprintf(name, sizeof name, "Ruby %d.%d", ruby.version / 100, ruby.version % 100);
    values_start();
    if (prepare_rehearsal()) {
        calls_start();
        fibers_start();
        if (!ruby_rest())
            ruby_hear_calls();
        exceptions_start();
        output_start();
        environ_start();
        allocations_start();
        changes_start();
        probe_runtime(name);
    } else {
        probe_notice("Ruby programs whose calls were not recorded", program_invocation_name);
    }
}

static rb_value take_interrupts(rb_value nothing)
{
    ruby.rb_thread_check_ints();
    return nothing;
}

/* The rehearsal runs Ruby code, in which a signal would become an exception. One that has come
 * already ends the process, as it would have a moment later. */
static void start_unless_interrupted(void)
{
    struct probe_shelter shelter;
    int interruption = 0;
    probe_shelter(&shelter);
    ruby.rb_protect(take_interrupts, ruby.nil, &interruption);
    if (!interruption)
        start_tracing();
    probe_unshelter(&shelter);
    if (interruption)
        ruby.rb_jump_tag(interruption);
}

static void start_once(void)
{
    if (is_awaited && *ruby.rb_cObject && ruby.ruby_native_thread_p() &&
        atomic_exchange(&is_awaited, false))
        start_unless_interrupted();
}

/* Not by default, which might give the host's own stub. */
static void *in_libruby(const char *name)
{
    return dlsym(library_named(LIBRUBY), name);
}

static void on_init(void)
{
    ((void (*)(void))in_libruby("ruby_init"))();
    start_once();
}

static int on_setup(void)
{
    int failure = ((int (*)(void))in_libruby("ruby_setup"))();
    if (!failure)
        start_once();
    return failure;
}

/* A host that has no use for ruby_options never reads RUBYLIB. */
static void follow_hosts(void)
{
    if (!is_awaited)
        return;
    imports_replace_unless("ruby_init", (void *)on_init, "ruby_options");
    imports_replace_unless("ruby_setup", (void *)on_setup, "ruby_options");
}

static void await_interpreter(void *library)
{
    static struct variable_watch watch = {"RUBYLIB", .before_read = start_once};
    is_awaited = ruby_find_api(library);
    if (is_awaited)
        probe_watch_variable(&watch);
    dlerror();
}

static void look_for_libruby(void)
{
    int saved = errno;
    void *library = ruby.version ? NULL : library_named(LIBRUBY);
    if (library && !ruby.version)
        await_interpreter(library);
    follow_hosts();
    errno = saved;
}

PROBE_CONSTRUCTOR static void start(void)
{
    static struct load_watch watch = {.loaded = look_for_libruby};
    if (!probe.control)
        return;
    int saved = errno;
    await_interpreter(RTLD_DEFAULT);
    follow_hosts();
    probe_watch_loads(&watch);
    errno = saved;
}
