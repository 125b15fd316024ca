#include "native/standard.h"

#include "base/memory.h"

/* A member may have any of the names between spaces. */
static const struct {
    const char *name;
    enum standard_kind kind;
    const char *first, *second;
} classes[] = {
    {"array<", STANDARD_WRAPPER, " _M_elems __elems_ ", NULL},
    {"atomic<", STANDARD_WRAPPER, " _M_i _M_p _M_fp __a_value ", NULL},
    {"path", STANDARD_WRAPPER, " _M_pathname __pn_ ", NULL},
    {"unique_ptr<", STANDARD_OWNER, " _M_head_impl __value_ __ptr_ ", NULL},
    {"shared_ptr<", STANDARD_OWNER, " _M_ptr __ptr_ ", NULL},
    {"optional<", STANDARD_OPTIONAL, " _M_value __val_ ", " _M_engaged __engaged_ "},
    {"vector<", STANDARD_VECTOR, " _M_start __begin_ ", " _M_finish __end_ "},
    {"map<", STANDARD_COUNTED, " _M_node_count ", NULL},
    {"set<", STANDARD_COUNTED, " _M_node_count ", NULL},
    {"unordered_map<", STANDARD_COUNTED, " _M_element_count ", NULL},
    {"unordered_set<", STANDARD_COUNTED, " _M_element_count ", NULL},

    {"&str", STANDARD_TEXT, " data_ptr ", " length "},
    {"&mut str", STANDARD_TEXT, " data_ptr ", " length "},
    {"&std::path::Path", STANDARD_TEXT, " data_ptr ", " length "},
    {"&std::ffi::os_str::OsStr", STANDARD_TEXT, " data_ptr ", " length "},
    {"alloc::boxed::Box<str,", STANDARD_TEXT, " data_ptr ", " length "},
    {"String", STANDARD_TEXT, " pointer ", " len "},
    {"OsString", STANDARD_TEXT, " pointer ", " len "},
    {"PathBuf", STANDARD_TEXT, " pointer ", " len "},
    {"&[", STANDARD_SLICE, " data_ptr ", " length "},
    {"&mut [", STANDARD_SLICE, " data_ptr ", " length "},
    {"Vec<", STANDARD_SLICE, " pointer ", " len "},
    {"HashMap<", STANDARD_COUNTED, " items ", NULL},
    {"HashSet<", STANDARD_COUNTED, " items ", NULL},
    {"BTreeMap<", STANDARD_COUNTED, " length ", NULL},
    {"VecDeque<", STANDARD_COUNTED, " len ", NULL},
};

struct search {
    const char *names;
    bool wants_pointer;
};

static bool is_wanted(const struct search *search, const struct member *member)
{
    const char *found = member->name ? strstr(search->names, member->name) : NULL;
    return found && found > search->names && found[-1] == ' ' &&
           found[strlen(member->name)] == ' ' &&
           (!search->wants_pointer || member->type.tag == DW_TAG_pointer_type);
}

/* Looks through bases and members, of which the outermost that is wanted wins. */
static bool find(struct type type, const struct search *search, int depth, struct member *found)
{
    Dwarf_Die child;
    if (!type_is_record(&type) || depth > TYPE_DEPTH_MOST)
        return false;
    for (EACH_CHILD(child, &type.die))
        if (type_member(&child, found) && is_wanted(search, found))
            return true;
    struct member inner;
    for (EACH_CHILD(child, &type.die)) {
        if (type_member(&child, &inner) && find(inner.type, search, depth + 1, found)) {
            found->offset += inner.offset;
            return true;
        }
    }
    return false;
}

struct standard standard_of(const struct type *type)
{
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (!text_starts(text_of(type->name), text_of(classes[i].name)))
            continue;
        struct standard standard = {.kind = classes[i].kind};
        bool points = standard.kind == STANDARD_OWNER || standard.kind == STANDARD_VECTOR;
        bool counts = standard.kind == STANDARD_TEXT || standard.kind == STANDARD_SLICE;
        if (find(*type, &(struct search){classes[i].first, points || counts}, 0, &standard.first) &&
            (!classes[i].second ||
             find(*type, &(struct search){classes[i].second, points}, 0, &standard.second)))
            return standard;
    }
    return (struct standard){.kind = STANDARD_NONE};
}

/* A Vec's pointer is one to bytes. */
struct type standard_item(const struct type *type, const struct standard *standard)
{
    Dwarf_Die child, die = type->die, pointer = standard->first.type.die;
    if (standard->kind == STANDARD_SLICE)
        for (EACH_CHILD(child, &die))
            if (dwarf_tag(&child) == DW_TAG_template_type_parameter)
                return type_of(&child);
    return type_of(&pointer);
}

bool standard_is_rusts(const char *qualified_name)
{
    return *qualified_name == '&' || !strncmp(qualified_name, "core::", 6) ||
           !strncmp(qualified_name, "alloc::", 7) || !strncmp(qualified_name, "std::", 5);
}
