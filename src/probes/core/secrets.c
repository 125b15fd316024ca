/* The strings that are known to be secret. They stay in this process's memory, where they were. */
#include "probes/core/internal.h"
#include "probes/core/value_text.h"
#include "values/command_words.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    COMMAND_MOST = 16384,
};

_Static_assert(KNOWN_SEARCHED >= STRING_MOST + KNOWN_MOST, "what is kept of a string is searched");

static struct known known;
_Atomic uint64_t probe_secrets_age;

/* The environment that the process began with. */
static struct variable {
    const char *entry, *value;
    size_t name_size, size;
} * variables;
static size_t variable_count;
/* Those whose values are looked for come first, the shortest first. */
static size_t sought_count;
/* By the first byte of a name: a bit for each size that such names have. */
static uint64_t name_sizes[256];

static size_t at_most(size_t size, size_t most)
{
    return size < most ? size : most;
}

struct masker *probe_masker(void)
{
    static struct masker masker;
    static atomic_bool is_ready;
    /* Threads that come here together write the same. */
    if (UNLIKELY(!atomic_load_explicit(&is_ready, memory_order_acquire))) {
        filter_masker(probe.control, &masker);
        is_ready = true;
    }
    return &masker;
}

const struct known *probe_known(void)
{
    return &known;
}

static void learn(const char *text, size_t size)
{
    probe_secrets_age++;
    if (probe_current)
        recent_erase(probe_current, text, at_most(size, KNOWN_MOST));
}

void probe_remember_secret(const char *text, size_t size)
{
    if (known_add(&known, text, size))
        learn(text, size);
}

void probe_remember_part(const char *text, size_t size)
{
    if (known_add_part(&known, text, size))
        learn(text, size);
}

/* The strings of one call, in its lists or not, may be the words of a command. */
static PROBE_LOCAL struct command_line command;

void probe_begin_words(void)
{
    command.count = command.next = 0;
}

bool probe_words_are_idle(void)
{
    return !command.count && !command.next;
}

bool probe_takes_secret_word(const char *text, size_t size)
{
    size_t kept = command_take_word(probe_masker(), &command, REACH_TABLE, text, size);
    if (kept < size)
        probe_remember_part(text + kept, size - kept);
    return kept < size;
}

bool probe_remember_query(const char *text, size_t size)
{
    bool has_any = false;
    const char *end = text + (size < VALUE_TEXT_MOST ? size : VALUE_TEXT_MOST);
    for (const char *at = text; (at = memchr(at, '=', (size_t)(end - at)));) {
        const char *name = at, *stop = ++at;
        while (name > text && !strchr("?&;/= ", name[-1]))
            name--;
        while (stop < end && !strchr("&;# ", *stop))
            stop++;
        if (probe_is_secret(name, (size_t)(at - 1 - name))) {
            probe_remember_secret(at, (size_t)(stop - at));
            has_any = true;
        }
    }
    return has_any;
}

/* Either may have been cut, if it is long. */
static bool is_value_of(const struct variable *variable, const char *text, size_t size)
{
    size = at_most(size, KNOWN_MOST);
    return size == at_most(variable->size, KNOWN_MOST) && !memcmp(text, variable->value, size);
}

bool probe_is_variable(const char *name, size_t name_size, const char *text, size_t size)
{
    if (name_size && !(name_sizes[(unsigned char)*name] >> name_size % 64 & 1))
        return false;
    for (size_t i = 0; i < variable_count; i++)
        if (variables[i].name_size == name_size && !memcmp(variables[i].entry, name, name_size))
            return is_value_of(&variables[i], text, size);
    return false;
}

static bool holds_variable(const char *text, size_t size)
{
    for (size_t i = 0; i < sought_count && at_most(variables[i].size, KNOWN_MOST) <= size; i++) {
        const struct variable *variable = &variables[i];
        if (variable->size < KNOWN_UNIQUE
                ? is_value_of(variable, text, size)
                : !!memmem(text, size, variable->value, at_most(variable->size, KNOWN_MOST)))
            return true;
    }
    return false;
}

static bool holds_value(const char *text, size_t size)
{
    bool may_hold = known_has_start(&known, text, size);
    if (LIKELY(!may_hold && !known.has_unescaped))
        return false;
    return known_is_in(&known, text, size) || (may_hold && holds_variable(text, size));
}

bool probe_holds_secret(const char *text, size_t size)
{
    size = at_most(size, KNOWN_SEARCHED);
    const char *sign = size ? memchr(text, '=', size) : NULL;
    size_t name_size = sign ? (size_t)(sign - text) : 0;
    return holds_value(text, size) ||
           (sign && probe_is_variable(text, name_size, sign + 1, size - name_size - 1));
}

static void add_variable(struct variable variable)
{
    size_t at = variable_count++;
    /* A path such as HOME begins the name of every file. */
    if (variable.size >= VARIABLE_LEAST && *variable.value != '/') {
        known_add_start(&known, variable.value);
        variables[at] = variables[sought_count];
        for (at = sought_count++; at && variables[at - 1].size > variable.size; at--)
            variables[at] = variables[at - 1];
    }
    variables[at] = variable;
    name_sizes[(unsigned char)*variable.entry] |= UINT64_C(1) << variable.name_size % 64;
    probe_secrets_age++;
}

void probe_remember_variables(char *const *environment)
{
    for (const char *secret; environment && *environment; environment++)
        if ((secret = variable_secret(probe_masker(), *environment)))
            probe_remember_secret(secret, strlen(secret));
}

/* It is copied, since a program may write its title over it. */
static void remember_environment(void)
{
    size_t count = 0, room = 0;
    for (; environ && environ[count]; count++)
        room += sizeof *variables + strlen(environ[count]) + 1;
    if (!count || !(variables = probe_map(room)))
        return;
    char *copy = (char *)(variables + count);
    for (size_t i = 0; i < count; i++) {
        const char *entry = copy;
        copy = stpcpy(copy, environ[i]) + 1;
        const char *sign = strchr(entry, '=');
        if (!sign)
            continue;
        struct variable it = {entry, sign + 1, (size_t)(sign - entry), strlen(sign + 1)};
        add_variable(it);
    }
}

/* The word after --password or `curl -u` may reach a function with no name beside it. */
static void remember_command(void)
{
    char words[COMMAND_MOST];
    int file = open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    ssize_t size = read(file, words, sizeof words - 1);
    close(file);
    if (size <= 0)
        return;
    words[size] = '\0';
    struct command_line line = {0};
    for (const char *word = words; word < words + size; word += strlen(word) + 1) {
        const char *secret =
            word + command_take_word(probe_masker(), &line, REACH_OPTIONS, word, strlen(word));
        if (*secret != '/')
            probe_remember_secret(secret, strlen(secret));
        if (*word == '-')
            probe_remember_query(word, strlen(word));
    }
}

PROBE_CONSTRUCTOR static void remember_start(void)
{
    if (!probe.control)
        return;
    int saved = errno;
    remember_environment();
    probe_remember_variables(environ);
    remember_command();
    errno = saved;
}
