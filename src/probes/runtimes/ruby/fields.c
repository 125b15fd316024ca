/* Finds what an object stores under a name, without running any of its methods. */
#include "probes/runtimes/ruby/ruby.h"

#include <stdlib.h>

struct search {
    const char *name;
    rb_value found;
};

static int match_key(rb_value key, rb_value value, void *context)
{
    struct search *search = context;
    if (!is_named(key, search->name))
        return RB_CONTINUE;
    search->found = value;
    return RB_STOP;
}

static int match_variable(rb_id id, rb_value value, void *context)
{
    struct search *search = context;
    const char *name = ruby.rb_id2name(id);
    if (name && *name == '@' && !strcmp(name + 1, search->name + (*search->name == '@')))
        search->found = value;
    return RB_CONTINUE;
}

rb_value field_of(rb_value value, const char *name)
{
    struct search search = {name, ruby.nil};
    if (type_of(value) == T_HASH) {
        ruby.rb_hash_foreach(value, match_key, &search);
    } else if (type_of(value) == T_ARRAY) {
        long position = strtol(name, NULL, 10);
        return position > 0 ? ruby.rb_ary_entry(value, position - 1) : ruby.nil;
    } else if (type_of(value) == T_OBJECT) {
        ruby.rb_ivar_foreach(value, match_variable, &search);
    } else if (type_of(value) == T_STRUCT && !is_a(value, *ruby.rb_cRange)) {
        rb_value members = ruby.rb_struct_members(value);
        for (long i = 0; i < array_size(members); i++)
            if (is_named(ruby.rb_ary_entry(members, i), name))
                return ruby.rb_struct_aref(value, small_integer(i));
    }
    return search.found;
}
