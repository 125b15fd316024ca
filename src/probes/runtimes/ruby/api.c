#include "probes/runtimes/ruby/api.h"

#include "probes/core/process.h"

#include <errno.h>
#include <stdio.h>

enum {
    HOOK_IS_SAFE_AND_RAW = 5,
};

struct ruby ruby;

bool ruby_find_api(void *library)
{
    const int *version = dlsym(library, "ruby_api_version");
    if (!version)
        return false;
    ruby.version = version[0] * 100 + version[1];
    ruby.nil = ruby.version < 302 ? 8 : 4;
    bool complete = ruby.version >= 301 && sizeof(rb_value) == 8;
#define X(result, name, parameters) complete &= API_FIND(library, ruby, name);
    RUBY_FUNCTIONS(X)
#undef X
#define X(name) complete &= API_FIND(library, ruby, name);
    RUBY_OBJECTS(X)
#undef X
#define X(result, name, parameters) (void)API_FIND(library, ruby, name);
    RUBY_VERSIONED_FUNCTIONS(X)
#undef X
    if (!complete)
        probe_notice("Ruby programs whose calls were not recorded; use CRuby 3.1 or newer",
                     program_invocation_name);
    return complete;
}

struct bytes bytes_of(rb_value value)
{
    if (is_symbol(value))
        value = ruby.rb_sym2str(value);
    if (type_of(value) != T_STRING)
        return (struct bytes){0};
    const rb_value *words = (const rb_value *)value;
    bool size_is_in_flags = ruby.version < 302 && !(words[0] & LAYOUT_BIT);
    return (struct bytes){ruby.rb_string_value_ptr(&value),
                          size_is_in_flags ? words[0] >> 14 & 31 : words[2]};
}

bool is_named(rb_value value, const char *name)
{
    struct bytes text = bytes_of(value);
    return text.data && text.size == strlen(name) && !memcmp(text.data, name, text.size);
}

char *copy_text(rb_value value, char *text, size_t room)
{
    struct bytes from = bytes_of(value);
    *(char *)mempcpy(text, from.data ? from.data : "", from.size < room ? from.size : room - 1) = 0;
    return text;
}

long array_size(rb_value array)
{
    const rb_value *words = (const rb_value *)array;
    if (type_of(array) != T_ARRAY)
        return 0;
    return (long)(words[0] & LAYOUT_BIT ? words[0] >> 15 & (ruby.version < 302 ? 3 : 0x7f)
                                        : words[2]);
}

rb_value attached_to(rb_value module)
{
    if (type_of(module) != T_CLASS || ruby.rb_class_real(module) == module)
        return 0;
    return ruby.rb_class_attached_object ? ruby.rb_class_attached_object(module)
                                         : ruby.rb_attr_get(module, ruby.rb_intern("__attached__"));
}

void add_hook(rb_hook *hook, uint32_t events)
{
    ruby.rb_add_event_hook2(hook, events, ruby.nil, HOOK_IS_SAFE_AND_RAW);
}

/* What the definition of a method in C has after its first word. */
struct c_method {
    void *function, *invoker;
    int arity;
};

/* An entry's third word is its definition. */
static void find_definition(rb_value held, void *found)
{
    if (is_internal(held, INTERNAL_METHOD_ENTRY))
        *(void **)found = ((void ***)held)[2] + 1;
}

/* NULL unless the Method or UnboundMethod is written in C, with this arity. */
static struct c_method *c_method_of(rb_value method, int arity, Dl_info *library)
{
    struct c_method *found = NULL;
    ruby.rb_objspace_reachable_objects_from(method, find_definition, &found);
    return found && dladdr(found->function, library) && found->arity == arity ? found : NULL;
}

rb_value read_by(reader **known, rb_value receiver, const char *method)
{
    Dl_info library;
    if (type_of(receiver) != T_DATA)
        return ruby.nil;
    if (!*known && ruby.rb_method_boundp(class_of(receiver), ruby.rb_intern(method), 0)) {
        rb_value name = ruby.rb_id2sym(ruby.rb_intern(method));
        const struct c_method *found = c_method_of(ruby.rb_obj_method(receiver, name), 0, &library);
        *(void **)known = found ? found->function : NULL;
    }
    return *known ? (*known)(receiver) : ruby.nil;
}

void replace_method(rb_value module, const char *name, int arity, void *function, void **original)
{
    Dl_info library, interpreter;
    rb_value symbol = ruby.rb_id2sym(ruby.rb_intern(name));
    struct c_method *found = c_method_of(
        ruby.rb_funcallv(module, ruby.rb_intern("instance_method"), 1, &symbol), arity, &library);
    if (found && found->function == function)
        return;
    if (!found || (*original && *original != found->function) ||
        !dladdr((void *)ruby.rb_obj_method, &interpreter) ||
        library.dli_fbase != interpreter.dli_fbase) {
        probe_notice("methods of Ruby's own that the probe could not follow", name);
        return;
    }
    *original = found->function;
    found->function = function;
}

void replace_extension(rb_value class, const char *name, int arity, void *function, void **original)
{
    Dl_info library;
    rb_id id = ruby.rb_intern(name);
    if (!ruby.rb_method_boundp(class, id, 0))
        return;
    rb_value method = ruby.rb_obj_method(ruby.rb_obj_alloc(class), ruby.rb_id2sym(id));
    struct c_method *found = c_method_of(method, arity, &library);
    if (found && found->function != function) {
        *original = found->function;
        found->function = function;
    }
}

rb_value constant_of(rb_value module, const char *name)
{
    rb_id id = ruby.rb_intern(name);
    return ruby.rb_autoload_p(module, id) == ruby.nil && ruby.rb_const_defined_at(module, id)
               ? ruby.rb_const_get_at(module, id)
               : 0;
}
