/* --vars. Variables are read below a frame's `ep`, and those of the code around a block through the
 * chain of environments. Each of the VM's frames has a shadow, a block's too, but that of a
 * `rescue` or an `ensure` is taken for the frame that it is part of. */
#include "probes/runtimes/ruby/changes.h"

enum {
    /* Words from an `ep`. */
    ENV_OUTER = -1,
    ENV_FLAGS,
    ENV_OBJECT,
    ENV_IS_OUTERMOST = 2,
    ENV_HAS_ESCAPED = 4, /* from the stack to an object */
    POINTER_TAGS = 3,
    FRAMES_SEARCHED = 200,
    CALLERS_SEARCHED = 4,
    SLOT_SHIFT = 48,
};

bool ruby_hears_deaths;

static void on_death(rb_value data, struct rb_event *event)
{
    (void)data;
    identity_forget(event->data);
}

void changes_start(void)
{
    if ((ruby_hears_deaths = probe.options & RAW_OPTION_VARIABLES))
        add_hook(on_death, EVENT_FREE_OBJECT);
}

/* Only the main Ractor's hook would hear of deaths, and before 3.3 it would crash. */
void changes_before_ractor(void)
{
    if (ruby_hears_deaths) {
        ruby.rb_remove_event_hook(on_death);
        probe_notice("Ruby programs whose objects were not followed once a Ractor started", NULL);
    }
    ruby_hears_deaths = false;
}

/* How many times objects have been moved. */
static size_t compactions(void)
{
    static rb_value key;
    static size_t count;
    size_t before = count;
    key = key ? key : ruby.rb_id2sym(ruby.rb_intern("compact_count"));
    count = ruby.rb_gc_stat(key);
    if (count != before)
        identities_forget_all();
    return count;
}

static uintptr_t stack_end(void)
{
    return (uintptr_t)(ruby_fiber->context->stack + ruby_fiber->context->stack_size);
}

/* NULL if the chain has been cut, as a shareable Proc's is. */
static const rb_value *environment_of(const struct rb_frame *frame, int depth)
{
    const rb_value *ep = frame->ep;
    while (ep && depth--)
        ep = ep[ENV_FLAGS] & ENV_IS_OUTERMOST
                 ? NULL
                 : (const rb_value *)(ep[ENV_OUTER] & ~(rb_value)POINTER_TAGS);
    return ep;
}

static script_value slot_value(const struct scope *scope, int index)
{
    const struct rb_frame *frame = scope->frame;
    const struct slot *slot = &scope->layout->slots[index];
    if (index == SLOT_OF_SELF)
        return frame->self == ruby_main ? ABSENT : frame->self;
    const rb_value *ep = slot->name ? environment_of(frame, slot->depth) : NULL;
    return ep ? ep[slot->offset] : ABSENT;
}

static void print_slots(const struct scope *scope, uint64_t *prints)
{
    for (int i = 0; i < scope->layout->count; i++) {
        rb_value value = slot_value(scope, i);
        prints[i] = value == ABSENT ? 0 : print_value(value);
    }
}

/* An environment goes by its frame until it escapes, and then by its object, with the same number.
 * A frame's address is made odd, so that it is no object's. */
static struct sharing environment_identity(const struct rb_frame *frame, const rb_value *ep)
{
    uintptr_t object = ep[ENV_FLAGS] & ENV_HAS_ESCAPED ? ep[ENV_OBJECT] : 0;
    uint64_t number = object ? identity_known(object).number : 0;
    for (int i = 0; !number && (uintptr_t)frame < stack_end() && i < FRAMES_SEARCHED;
         i++, frame = frame_caller(frame)) {
        if (frame->ep != ep)
            continue;
        number = identity_of((uintptr_t)frame | 1).number;
        if (object)
            identity_give(object, number);
    }
    uintptr_t address = object ? object : (uintptr_t)ep | 1;
    return (struct sharing){number ? number : identity_of(address).number, address};
}

static struct sharing sharing_of(const struct scope *scope, int index)
{
    const struct slot *slot = &scope->layout->slots[index];
    const rb_value *ep = environment_of(scope->frame, slot->depth);
    struct sharing sharing = ep ? environment_identity(scope->frame, ep) : (struct sharing){0};
    sharing.cell |= (uintptr_t)(ep ? -slot->offset : 0) << SLOT_SHIFT;
    return sharing;
}

/* A constant or a class's variable, of the receiver's class or of one that it inherits from. */
static script_value class_value(rb_value self, const char *name, bool stores, struct holder *holder)
{
    rb_value first = is_module(self) ? self : ruby.rb_obj_class(self), module = first;
    script_value value = ABSENT;
    for (; value == ABSENT && module;
         module = type_of(module) == T_MODULE
                      ? *ruby.rb_cObject
                      : ruby.rb_class_real(ruby.rb_class_get_superclass(module))) {
        rb_value constant = *name == '@' ? 0 : constant_of(module, name);
        value = constant       ? constant
                : *name == '@' ? ruby_objects.field(module, name, stores, holder)
                               : ABSENT;
        holder->object = value == ABSENT ? first : module;
        if (stores && *name != '@')
            break;
    }
    holder->kind = VARIABLE_GLOBAL;
    return value;
}

/* Reading a global that was never set, or a deprecated constant, would warn. */
static script_value global_value(rb_value self, const char *name, bool stores,
                                 struct holder *holder)
{
    rb_value *verbose = ruby.rb_ruby_verbose_ptr(), before = *verbose;
    *verbose = ruby.nil;
    holder->kind = VARIABLE_GLOBAL;
    script_value value =
        *name == '$' ? ruby.rb_gv_get(name) : class_value(self, name, stores, holder);
    *verbose = before;
    return value;
}

static script_value named_value(const struct scope *scope, const char *name, bool stores,
                                struct holder *holder)
{
    rb_value self = ((const struct rb_frame *)scope->frame)->self;
    if (*name == '$' || (*name >= 'A' && *name <= 'Z') || (*name == '@' && name[1] == '@'))
        return global_value(self, name, stores, holder);
    if (stores && *name != '@')
        return ABSENT;
    holder->object = self;
    return ruby_objects.field(self, name, stores, holder);
}

static const struct frames frames = {print_slots, slot_value, sharing_of, named_value};

static bool find_scope(const struct rb_frame *frame, struct scope *scope)
{
    if (!frame->pc || !is_internal((rb_value)frame->iseq, INTERNAL_ISEQ))
        return false;
    while (is_handler(frame->iseq))
        frame = frame_caller(frame);
    const struct layout *layout = layout_of(frame->iseq);
    *scope = (struct scope){&ruby_objects,
                            &frames,
                            layout,
                            frame,
                            stack_end() - (uintptr_t)frame,
                            layout ? compactions() : 0};
    return layout;
}

void changes_at_line(struct probe_thread *thread, struct rb_event *event)
{
    struct scope scope;
    if (!thread->stack.top->state || !find_scope(event->frame, &scope))
        return;
    if (scope.frame != event->frame)
        shadow_raised(thread, &scope);
    shadow_line(thread, &scope, integer_of(ruby.rb_tracearg_lineno(event)));
}

/* A block's caller is behind the method that yields to it. */
static void tell_caller(struct probe_thread *thread, const struct rb_frame *frame,
                        void (*tell)(struct probe_thread *, const struct scope *))
{
    struct scope scope;
    for (int i = 0; i < CALLERS_SEARCHED && (uintptr_t)(frame = frame_caller(frame)) < stack_end();
         i++) {
        if (find_scope(frame, &scope)) {
            tell(thread, &scope);
            return;
        }
    }
}

void changes_before_setter(struct probe_thread *thread, const struct rb_frame *frame)
{
    struct scope scope;
    if (find_scope(frame_caller(frame), &scope))
        shadow_raised(thread, &scope);
}

bool changes_before_call(struct probe_thread *thread, const struct rb_frame *frame)
{
    struct scope scope;
    if (!find_scope(frame, &scope))
        return false;
    tell_caller(thread, frame, shadow_calling);
    thread->has_arguments = false;
    return true;
}

void changes_enter(struct probe_thread *thread, const struct rb_frame *frame, bool is_call)
{
    struct scope scope;
    identity_forget((uintptr_t)frame | 1);
    if (thread->stack.top->state && find_scope(frame, &scope))
        shadow_enter(thread, &scope, scope.layout->first_line,
                     ENTRANCE_STARTS | (!is_call                ? ENTRANCE_INSIDE
                                        : thread->has_arguments ? ENTRANCE_ARGUMENTS
                                                                : 0));
}

bool changes_at_end(struct probe_thread *thread, const struct rb_event *event, bool unwinds,
                    bool is_call)
{
    struct scope scope;
    if (!find_scope(event->frame, &scope))
        return false;
    if (unwinds)
        shadow_raised(thread, &scope);
    shadow_leave(thread, &scope, is_call && !unwinds ? event->data : ABSENT);
    if (event->frame->ep[ENV_FLAGS] & ENV_HAS_ESCAPED)
        environment_identity(event->frame, event->frame->ep);
    return true;
}

void changes_after_call(struct probe_thread *thread, const struct rb_frame *frame)
{
    tell_caller(thread, frame, shadow_called);
}

static script_value lost_value(const struct scope *scope, int index)
{
    (void)scope, (void)index;
    return ABSENT;
}

void changes_after_file(struct probe_thread *thread, const struct rb_frame *loader)
{
    static const struct frames lost = {.slot_value = lost_value, .named_value = named_value};
    shadow_left(thread,
                (struct scope){&ruby_objects, &lost, NULL, &(struct rb_frame){.self = ruby_main},
                               stack_end() - (uintptr_t)loader + 1, compactions()});
}
