#include "record/launch.h"

#include <stdio.h>
#include <unistd.h>

/* A kind of program. */
struct runtime {
    bool (*recognises)(const char *program);
    const char *advice;     /* for when one gave no calls */
    enum program_role role; /* or 0 for ROLE_NATIVE */
};

static bool any_word_matches(char *words, const char *const *patterns)
{
    for (char *rest, *word = strtok_r(words, " \t\r\n", &rest); word;
         word = strtok_r(NULL, " \t\r\n", &rest))
        for (const char *const *pattern = patterns; *pattern; pattern++)
            if (glob_matches(*pattern, basename(word)))
                return true;
    return false;
}

/* Whether the program, or the interpreter on its first line, has one of these names. */
static bool is_named(const char *program, const char *const *patterns)
{
    for (const char *const *pattern = patterns; *pattern; pattern++)
        if (glob_matches(*pattern, basename(program)))
            return true;
    char line[256];
    FILE *file = fopen(program, "re");
    bool is_script = file && fgets(line, sizeof line, file) && !strncmp(line, "#!", 2);
    if (file)
        fclose(file);
    return is_script && any_word_matches(line + 2, patterns);
}

#define IS_NAMED(program, ...) is_named(program, (const char *const[]){__VA_ARGS__, NULL})

static bool is_python(const char *program)
{
    return IS_NAMED(program, "python*", "pypy*", "*.py");
}

static const struct runtime runtime_python = {
    .recognises = is_python,
    .role = ROLE_INTERPRETER,
    .advice = "Python programs need CPython 3.9 or newer",
};

static bool is_ruby(const char *program)
{
    return IS_NAMED(program, "*ruby", "*.rb");
}

static const struct runtime runtime_ruby = {
    .recognises = is_ruby,
    .role = ROLE_INTERPRETER,
    .advice = "Ruby programs need CRuby 3.1 or newer",
};

static bool is_powershell(const char *program)
{
    return IS_NAMED(program, "pwsh*", "*.ps1");
}

static const struct runtime runtime_powershell = {
    .recognises = is_powershell,
    .role = ROLE_INTERPRETER,
    .advice = "scripts need PowerShell 7, and a policy that allows start-up hooks",
};

/* The `dotnet` command, or an apphost. */
static bool is_dotnet(const char *program)
{
    char *settings = xformat("%s.runtimeconfig.json", program);
    bool found = glob_matches("*/dotnet", program) || !access(settings, F_OK);
    free(settings);
    return found;
}

static const struct runtime runtime_dotnet = {
    .recognises = is_dotnet,
    .role = ROLE_INTERPRETER,
    .advice = ".NET programs need .NET 8 or newer, and DOTNET_EnableDiagnostics not set to 0; "
              "the SDK's own commands are not traced",
};

static bool is_shell(const char *program)
{
    return IS_NAMED(program, "bash", "sh", "dash", "zsh", "ksh", "*.sh");
}

static const struct runtime runtime_shell = {
    .recognises = is_shell,
    .role = ROLE_SHELL,
    .advice = "a shell's own commands are not recorded, but a log of bash -x can be loaded: "
              "see tracetui-formats(7)",
};

static bool is_node(const char *program)
{
    return IS_NAMED(program, "node", "nodejs");
}

static const struct runtime runtime_node = {
    .recognises = is_node,
    .advice = "Node.js gives the stack behind each line instead; for timings, load the profile of "
              "node --cpu-prof",
};

static bool is_java(const char *program)
{
    return IS_NAMED(program, "java");
}

static const struct runtime runtime_java = {
    .recognises = is_java,
    .advice = "Java gives the stack behind each line and system event instead",
};

static const struct runtime runtime_go = {
    .recognises = program_is_go,
    .advice = "Go gives the stack behind each line and system event instead; for timings, load a "
              "pprof profile",
};

static bool is_unsupported(const char *program)
{
    return IS_NAMED(program, "perl", "perl5*", "php", "lua", "luajit", "lua5*", "Rscript", "tclsh*",
                    "deno", "bun", "awk", "gawk", "mawk");
}

static const struct runtime runtime_unsupported = {
    .recognises = is_unsupported,
    .advice = "this language's are not recorded; tracetui-formats(7) lists the profiles that can "
              "be loaded",
};

static const struct runtime runtime_native = {
    .advice = "to trace compiled code as it is, name its functions with --include, or all of them "
              "and a stripped program's library calls with --include '*'",
};

/* The last takes any program. */
static const struct runtime *const runtimes[] = {
    &runtime_powershell, &runtime_python, &runtime_ruby, &runtime_dotnet,      &runtime_shell,
    &runtime_node,       &runtime_java,   &runtime_go,   &runtime_unsupported, &runtime_native,
};

static const struct runtime *runtime_of(const char *program)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(runtimes) && !runtimes[i]->recognises(program))
        i++;
    return runtimes[i];
}

const char *runtimes_advice(const struct launch *launch)
{
    const struct runtime *runtime = runtime_of(launch->program);
    bool has_chosen = launch->recording->control->options & RAW_OPTION_PATCHES;
    return runtime == &runtime_native && has_chosen
               ? "no chosen function was called; a stripped program has only the functions that it "
                 "exports or imports, and --include '*' takes them all"
               : runtime->advice;
}

enum program_role runtimes_role(const char *program)
{
    enum program_role role = runtime_of(program)->role;
    return role ? role : ROLE_NATIVE;
}
