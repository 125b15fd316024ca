#include "native/names.h"

#include "base/demangle.h"
#include "base/memory.h"
#include "probes/abi/filter.h"

/* Without a version, or the .part.1 that a compiler gives a copy of a C function. Go has dots of
 * its own. */
static struct text bare_symbol(const char *symbol)
{
    static const char *const marks[] = {"*.part.*",     "*.isra*",       "*.constprop*",
                                        "*.cold",       "*.cold.*",      "*.llvm.*",
                                        "*.lto_priv.*", "*.localalias*", "*.specialized.*"};
    const char *dot = strrchr(symbol, '.');
    bool is_copy = dot && dot == strchr(symbol, '.') && is_digit(dot[1]);
    for (size_t i = 0; dot && i < COUNT_OF(marks); i++)
        is_copy |= glob_matches(marks[i], symbol);
    return (struct text){symbol,
                         1 + strcspn(symbol + 1, is_copy && strncmp(symbol, "_Z", 2) ? "@." : "@")};
}

bool native_name_is_standard(struct text name)
{
    return text_starts(name, TEXT("std::")) || text_starts(name, TEXT("__gnu_cxx::"));
}

bool native_name_prints(const char *name)
{
    static const char *const patterns[] = {"std::operator<<*", "std::*ostream*", "std::endl*",
                                           "std::flush*",      "std::print*",    "*printf",
                                           "put*char*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (glob_matches(patterns[i], name))
            return true;
    return false;
}

/* The longer of two that begin alike comes first. */
static const struct {
    const char *whole, *shown;
} spellings[] = {
    {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
     "std::string"},
    {"std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >",
     "std::string"},
    {"std::basic_string_view<char, std::char_traits<char> >", "std::string_view"},
    {"std::__1::basic_string_view<char, std::__1::char_traits<char> >", "std::string_view"},
    {"::__cxx11::", "::"},
    {"std::__1::", "std::"},
    {" >", ">"},
    {"operator<=>", "operator<=>"},
    {"operator<<", "operator<<"},
    {"operator<", "operator<"},
};

/* The size of what begins with a bracket, up to the one that closes it; or of all the rest. */
static size_t bracketed_size(struct text text, const char brackets[2])
{
    int depth = 0, parentheses = 0;
    for (size_t i = 0; i < text.size; i++) {
        parentheses += (text.data[i] == '(') - (text.data[i] == ')');
        depth += parentheses ? 0 : (text.data[i] == brackets[0]) - (text.data[i] == brackets[1]);
        if (!depth)
            return i + 1;
    }
    return text.size;
}

/* Adds the start of the text as it is shown, and gives how much of it that was. */
static size_t add_part(struct buffer *name, struct text text, bool is_standard)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (*text.data == *spellings[i].whole && text_starts(text, text_of(spellings[i].whole))) {
            buffer_add(name, text_of(spellings[i].shown));
            return strlen(spellings[i].whole);
        }
    }
    if (text_starts(text, TEXT("[abi:")))
        return bracketed_size(text, "[]");
    if (is_standard && *text.data == '<') {
        buffer_add(name, TEXT("<…>"));
        return bracketed_size(text, "<>");
    }
    buffer_add_char(name, *text.data);
    return 1;
}

void native_name(struct buffer *name, const char *symbol, struct buffer *scratch)
{
    /* gcc and clang name this after whatever comes first in the file. */
    if (glob_matches("_GLOBAL__sub_I_*", symbol)) {
        buffer_add(name, TEXT("(static initializers)"));
        return;
    }
    struct text text = demangle(bare_symbol(symbol), scratch);
    for (bool is_standard = native_name_is_standard(text); text.size;)
        text = text_after(text, add_part(name, text, is_standard));
}

void native_signature(struct buffer *name, const char *symbol, struct buffer *scratch)
{
    buffer_add(name, demangle_signature(bare_symbol(symbol), scratch));
}
