/* A model of ActiveRecord's, by its columns. One that was loaded keeps its row as the database gave
 * it, and beside that what has been cast or assigned since. A new one has only the latter. */
#include "probes/runtimes/ruby/ruby.h"

struct columns {
    struct fields *fields;
    rb_value attributes, cast; /* hashes by a column's name, or nil */
    rb_value loaded;           /* a hash of values, or of their positions in `row` */
    rb_value row;
};

static rb_value latest_value(const struct columns *columns, const char *name)
{
    rb_value attribute = field_of(columns->attributes, name);
    bool is_object = attribute != ruby.nil;
    rb_value cast = is_object ? field_of(attribute, "value") : field_of(columns->cast, name);
    if (cast != ruby.nil)
        return cast;
    if (is_object)
        return field_of(attribute, "value_before_type_cast");
    rb_value loaded = field_of(columns->loaded, name);
    return type_of(columns->row) == T_ARRAY && loaded & 1
               ? ruby.rb_ary_entry(columns->row, integer_of(loaded))
               : loaded;
}

static int add_column(rb_value key, rb_value unused, void *context)
{
    (void)unused;
    const struct columns *columns = context;
    char name[NAME_SIZE];
    if (*copy_text(key, name, sizeof name))
        format_field(columns->fields, name, strlen(name), latest_value(columns, name));
    return columns->fields->is_cut ? RB_STOP : RB_CONTINUE;
}

bool add_columns(struct fields *fields, rb_value record)
{
    rb_value set = field_of(record, "attributes");
    struct columns columns = {fields, field_of(set, "attributes"), field_of(set, "casted_values"),
                              field_of(set, "values"), ruby.nil};
    /* Before Rails 6.1, the row is one step further in. */
    if (type_of(columns.attributes) == T_OBJECT) {
        columns.loaded = field_of(columns.attributes, "values");
        columns.attributes = field_of(columns.attributes, "delegate_hash");
    }
    /* From Rails 8, it is an array. */
    if (type_of(columns.loaded) == T_OBJECT) {
        columns.row = field_of(columns.loaded, "row");
        columns.loaded = field_of(columns.loaded, "column_indexes");
    }
    rb_value names = type_of(columns.loaded) == T_HASH ? columns.loaded : columns.attributes;
    if (type_of(names) == T_HASH)
        ruby.rb_hash_foreach(names, add_column, &columns);
    return type_of(names) == T_HASH;
}
