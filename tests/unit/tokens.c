/* Splitting source code into tokens. */

#include "tests/support/unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/tokens.h"

/* Under each byte of the code stands the letter of its token's kind. */
// clang-format off
static const struct {
    const char *path, *code, *kinds;
} cases[] = {
    {"a.py",
     "if x.if > 0x1f: # it's",
     "kk n.nn . 0000. cccccc"},
    {"a.py",
     "f'{a[1]:.2f} {{b}} {c!r}' r'\\''",
     "sssn.0.sssssssssssssnssss sssss"},
    {"a.py",
     "'''if\nif''' if 'a\nif",
     "sssss\nsssss kk ss\nkk"},
    {"a.rb",
     "puts \"#{@a + 1}\" if b.any? && c =~ /it's/",
     "nnnn sssnn . 0ss kk n.nnnn .. n .. ssssss"},
    {"a.rb",
     "a / b / %w[it's]; <<~END\nif\n END\nif",
     "n . n . ssssssss. ssssss\nss\nssss\nkk"},
    {"a.PS1",
     "IF ($a -gt 1) { Get-It \"$script:b $($c)`\"\" } <# x #>",
     "kk .nn kkk 0. . nnnnnn snnnnnnnnnsssnnssss . ccccccc"},
    {"a.c",
     "int a /* if\n*/ = '\"' + 1.5e-3f; // x",
     "kkk n ccccc\ncc . sss . 0000000. cccc"},
    {"a.cs",
     "$\"{a:F2}\" @\"\\\" if",
     "sssnsssss ssss kk"},
    {"script",
     "#!/usr/bin/env python3.12\ndef",
     "ccccccccccccccccccccccccc\nkkk"},
    {"notes.txt",
     "if 'a' # 1",
     "nn .n. . 0"},
};
// clang-format on

static void add_kinds(struct buffer *kinds, const struct syntax *syntax, struct text code)
{
    struct token_state state = {0};
    for (const char *end = code.data; end;) {
        end = text_find(code, TEXT("\n"));
        struct text line = end ? text_between(code.data, end) : code;
        struct tokenizer tokenizer = tokens_begin(syntax, state, line);
        for (struct token token; token_next(&tokenizer, &token);)
            buffer_repeat(kinds, " nk0sc."[token.kind], token.text.size);
        buffer_repeat(kinds, '\n', end != NULL);
        state = tokenizer.state;
        code = text_after(code, line.size + 1);
    }
}

START_TEST(each_language_is_split_by_its_own_rules)
{
    struct buffer kinds = {0};
    struct text code = text_of(cases[_i].code);
    add_kinds(&kinds, syntax_of(cases[_i].path, code), code);
    ck_assert_text(buffer_text(&kinds), cases[_i].kinds);
    buffer_free(&kinds);
}
END_TEST

START_TEST(the_tokens_of_any_text_add_up_to_it)
{
    static const char *const paths[] = {"a.py", "a.rb", "a.ps1", "a.sh", "a.cs", "a.js", "a"};
    static const char bytes[] = "\"\"''{}()[]#$@`\\/*%<<~:!-= \nfEw1\0\xff";
    uint64_t seed = 1;
    struct buffer code = {0}, kinds = {0};
    for (int round = 0; round < 5000; round++) {
        code.size = kinds.size = 0;
        for (uint64_t size = random_below(&seed, 40); size--;)
            buffer_add_char(&code, bytes[random_below(&seed, sizeof bytes - 1)]);
        add_kinds(&kinds, syntax_of(paths[round % COUNT_OF(paths)], buffer_text(&code)),
                  buffer_text(&code));
        ck_assert_uint_eq(kinds.size, code.size);
    }
    buffer_free(&code);
    buffer_free(&kinds);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_language_is_split_by_its_own_rules, 0, COUNT_OF(cases));
    tcase_add_test(tests, the_tokens_of_any_text_add_up_to_it);
}
