/* Regular expressions, against the C library's. */
#include "tests/support/unit.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/pattern.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <regex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static void add_random(struct buffer *out, const char *const *pieces, size_t count, uint64_t *seed)
{
    out->size = 0;
    for (uint64_t left = 1 + random_below(seed, 6); left--;)
        buffer_add(out, text_of(pieces[random_below(seed, 1 + random_below(seed, count))]));
    buffer_string(out);
}

/* A ? after a repeat is lazy, and glibc loses anchors in groups that are repeated. */
static bool is_comparable(const char *typed)
{
    return !strstr(typed, "*?") && !strstr(typed, "+?") && !strstr(typed, "??") &&
           !strstr(typed, "}?") && !(strchr(typed, '(') && strpbrk(typed, "^$<>"));
}

START_TEST(posix_patterns_match_what_regexec_does)
{
    static const char *const pieces[] = {
        "a",   "b",    "ab",     "|",       "(",          ")",       "*",           "+",
        "?",   "B",    ".",      "{,2}",    "{0}",        "{1,2}",   "(a|ab)",      "\\.",
        "\\<", "\\>",  "\\w",    "[a|]",    "[\\]",       "[]a]",    "[^]a]",       "[[:upper:]]",
        "^",   "$",    "\\|",    "é",       " ",          "[[.-.]]", "[[:punct:]]", "[[:digit:]]",
        "]",   "[:a]", "[a-c-]", "[[=a=]]", "[[:alpha:]]"};
    static const char *const letters[] = {"a", "b", "ab", " ", "A", "B", ".",
                                          "é", "É", "\\", "]", "-", "7", ")"};
    struct buffer typed = {0}, text = {0};
    uint64_t seed = 1;
    int matches = 0;
    for (int round = 0; round < 3000; round++) {
        struct regex ours;
        regex_t theirs;
        add_random(&typed, pieces, COUNT_OF(pieces), &seed);
        if (!is_comparable(typed.data) ||
            regcomp(&theirs, typed.data, REG_EXTENDED | (strchr(typed.data, 'B') ? 0 : REG_ICASE)))
            continue;
        ck_assert_msg(compile_pattern(&ours, typed.data, &(struct error){0}), "%s", typed.data);
        for (int i = 0; i < 20; i++) {
            regmatch_t expected;
            add_random(&text, letters, COUNT_OF(letters), &seed);
            struct text found = pattern_find(&ours, text.data, text.data);
            if (regexec(&theirs, text.data, 1, &expected, 0)
                    ? found.data != NULL
                    : found.data != text.data + expected.rm_so ||
                          found.size != (size_t)(expected.rm_eo - expected.rm_so))
                ck_abort_msg("'%s' on '%s'", typed.data, text.data);
            matches += found.size > 0;
        }
        regex_free(&ours);
        regfree(&theirs);
    }
    buffer_free(&typed);
    buffer_free(&text);
    ck_assert_int_gt(matches, 3000);
}
END_TEST

/* `expected` is NULL for no match. */
static void assert_finds(const char *typed, const char *string, size_t from, const char *expected)
{
    struct regex pattern;
    ck_assert(compile_pattern(&pattern, typed, &(struct error){0}));
    struct text found = pattern_find(&pattern, string, string + from);
    ck_assert_msg(!pattern_failure() && !found.data == !expected, "%s", typed);
    if (expected)
        ck_assert_text(found, expected);
    regex_free(&pattern);
}

static void assert_examples(void)
{
    assert_finds("\\d+?", "a12", 0, "1");
    assert_finds("(?<=a)(.)\\1", "bb acc", 0, "cc");
    assert_finds("\\Q[\\<\\E", "a[\\<", 0, "[\\<");
    assert_finds("a.b$", "a\nb", 0, "a\nb");
    assert_finds("a$", "a\n", 0, NULL);
    assert_finds("É", "é", 0, NULL);
    assert_finds("^a|\\<a", "aa", 1, NULL);
    assert_finds("a.+b", "\x80 a\xff\xe2\x82 b\xf0", 0, "a\xff\xe2\x82 b");
    assert_finds("\xff", "a\xff", 0, "\xff");
    assert_finds(".", "éa", 1, "a");
    assert_finds("(\\w+ ?)+$|!", "a line of several words that does not end well!", 0, "!");
    struct buffer line = {0};
    buffer_repeat(&line, 'a', 50000);
    assert_finds("^(a|b)*$", buffer_string(&line), 0, buffer_string(&line));
    buffer_free(&line);
}

START_TEST(perls_syntax_bad_bytes_and_long_lines)
{
    assert_examples();
}
END_TEST

START_TEST(the_same_where_executable_memory_is_forbidden)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mprotect, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, PROT_EXEC, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT_OF(rules), rules};
    ck_assert(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
              !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
    ck_assert(mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED);
    assert_examples();
}
END_TEST

START_TEST(a_limit_is_a_failure_until_it_is_cleared)
{
    struct regex pattern;
    ck_assert(compile_pattern(&pattern, "(a+)+\\1$", &(struct error){0}));
    ck_assert(!pattern_matches(&pattern, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"));
    ck_assert(pattern_failure() && strstr(pattern_failure(), "match limit"));
    pattern_clear_failure();
    ck_assert(pattern_matches(&pattern, "aa") && !pattern_failure());
    regex_free(&pattern);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, posix_patterns_match_what_regexec_does);
    tcase_add_test(tests, perls_syntax_bad_bytes_and_long_lines);
    tcase_add_test(tests, a_limit_is_a_failure_until_it_is_cleared);
    tcase_add_test(tests, the_same_where_executable_memory_is_forbidden);
}
