/* What the tokenizer knows of each language. */
#include "base/tokens.h"

#include "base/memory.h"
#include "base/words.h"

#define QUOTED(quote) .open = (quote), .close = (quote), .kind = TOKEN_STRING
#define ESCAPED(quote) QUOTED(quote), .escape = '\\'
#define LINE_COMMENT(mark) .open = (mark), .kind = TOKEN_COMMENT
#define BLOCK(start, end, what) .open = (start), .close = (end), .kind = (what), .spans_lines = true
#define F_STRING .field = "{", .prefixes = "f rf fr t rt tr"

static const struct enclosure python[] = {
    {LINE_COMMENT("#")},
    {ESCAPED("\"\"\""), .spans_lines = true, F_STRING},
    {ESCAPED("'''"), .spans_lines = true, F_STRING},
    {ESCAPED("\""), F_STRING},
    {ESCAPED("'"), F_STRING},
    {ESCAPED("\"\"\""), .spans_lines = true},
    {ESCAPED("'''"), .spans_lines = true},
    {ESCAPED("\"")},
    {ESCAPED("'")},
    {0},
};

static const struct enclosure ruby[] = {
    {LINE_COMMENT("#")},
    {BLOCK("=begin", "=end", TOKEN_COMMENT)},
    {ESCAPED("\""), .field = "#{"},
    {ESCAPED("`"), .field = "#{"},
    {ESCAPED("'")},
    {0},
};

static const struct enclosure powershell[] = {
    {BLOCK("<#", "#>", TOKEN_COMMENT)},
    {LINE_COMMENT("#")},
    {BLOCK("@\"", "\"@", TOKEN_STRING), .escape = '`', .field = "$("},
    {BLOCK("@'", "'@", TOKEN_STRING)},
    {QUOTED("\""), .escape = '`', .field = "$("},
    {QUOTED("'")},
    {0},
};

static const struct enclosure shell[] = {
    {LINE_COMMENT("#")},
    {ESCAPED("\""), .field = "$("},
    {QUOTED("'")},
    {0},
};

static const struct enclosure c_family[] = {
    {LINE_COMMENT("//")},
    {BLOCK("/*", "*/", TOKEN_COMMENT)},
    {QUOTED("\"\"\""), .spans_lines = true},
    {BLOCK("@\"", "\"", TOKEN_STRING)},
    {.open = "$\"", .close = "\"", .kind = TOKEN_STRING, .escape = '\\', .field = "{"},
    {ESCAPED("\"")},
    {ESCAPED("'")},
    {QUOTED("`"), .spans_lines = true},
    {0},
};

/* An apostrophe is most often a lifetime's. */
static const struct enclosure rust[] = {
    {LINE_COMMENT("//")},
    {BLOCK("/*", "*/", TOKEN_COMMENT)},
    {ESCAPED("\"")},
    {0},
};

static const struct enclosure javascript[] = {
    {LINE_COMMENT("//")},
    {BLOCK("/*", "*/", TOKEN_COMMENT)},
    {ESCAPED("`"), .spans_lines = true, .field = "${"},
    {ESCAPED("\"")},
    {ESCAPED("'")},
    {0},
};

#define C_CONTROL "break case continue default do else for if return switch while "
#define C_TYPES "char const double enum float int long short static void volatile "
#define CLASSES "catch class false new private protected public this throw true try "

static const struct syntax syntaxes[] = {
    {"py pyw pyi python",
     "False None True and as assert async await break class continue def del elif else except "
     "finally for from global if import in is lambda nonlocal not or pass raise return try while "
     "with yield",
     python, .prefixes = "r b u rb br", .has_formats = true},
    {"rb rake ru gemspec ruby",
     "alias and begin break case class def do else elsif end ensure false for if in module next "
     "nil not or redo rescue retry return self super then true undef unless until when while yield",
     ruby, .sigils = "@$", .name_endings = "?!", .has_regexes = true, .has_heredocs = true},
    {"ps1 psm1 psd1 pwsh",
     "begin break catch class continue do else elseif end enum exit filter finally for foreach "
     "function if in param process return switch throw trap try until using while $true $false "
     "$null",
     powershell, .sigils = "$", .ignores_case = true, .has_hyphens = true},
    {"sh bash",
     "case do done elif else esac export fi for function if in local return then until while",
     shell, .sigils = "$", .has_heredocs = true},
    {"c h cc cpp cxx hh hpp hxx",
     C_CONTROL C_TYPES CLASSES
     "auto bool constexpr define delete endif extern goto ifdef ifndef include inline namespace "
     "nullptr operator signed sizeof struct template typedef typename union unsigned using virtual",
     c_family, .prefixes = "L u u8"},
    {"cs",
     C_CONTROL C_TYPES CLASSES
     "abstract as async await base bool byte decimal finally foreach goto in interface internal is "
     "lock namespace null object out override readonly record ref sealed string struct typeof "
     "using var virtual yield",
     c_family, .has_formats = true},
    {"java",
     C_CONTROL C_TYPES CLASSES "abstract boolean byte extends final finally implements import "
                               "instanceof interface null package super synchronized throws var",
     .enclosures = c_family},
    {"go",
     C_CONTROL "chan const defer fallthrough false func go goto import interface map nil package "
               "range select struct true type var",
     .enclosures = c_family},
    {"rs",
     "as async await break const continue dyn else enum false fn for if impl in let loop match mod "
     "move mut pub ref return self static struct trait true type unsafe use where while",
     rust, .prefixes = "b r"},
    {"js mjs cjs jsx ts tsx node",
     C_CONTROL CLASSES "async await const delete export extends finally function import in "
                       "instanceof let null of static typeof undefined var yield",
     javascript, .has_regexes = true},
};

static const struct syntax *syntax_named(struct text name)
{
    for (size_t i = 0; i < COUNT_OF(syntaxes); i++)
        if (is_listed(name, syntaxes[i].names))
            return &syntaxes[i];
    return NULL;
}

/* `python` for `#!/usr/bin/env python3.12`. */
static struct text interpreter_of(struct text contents)
{
    const char *end = has_shape(contents, "#!") ? text_find(contents, TEXT("\n")) : NULL;
    struct text name = end ? path_name(text_between(contents.data, end)) : TEXT("");
    if (has_shape(name, "env "))
        name = text_trim(text_after(name, strlen("env ")));
    size_t size = 0;
    while (size < name.size && is_letter(name.data[size]))
        size++;
    return (struct text){name.data, size};
}

const struct syntax *syntax_of(const char *path, struct text contents)
{
    static const struct syntax unknown;
    const char *dot = strrchr(path, '.');
    const struct syntax *syntax = dot ? syntax_named(text_of(dot + 1)) : NULL;
    syntax = syntax ? syntax : syntax_named(interpreter_of(contents));
    return syntax ? syntax : &unknown;
}
