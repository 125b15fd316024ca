#include "record/launch.h"

#include <stdio.h>
#include <unistd.h>

/* A kind of program. */
struct runtime {
    bool (*recognises)(const struct launch *launch);
    const char *advice; /* for when one gave no calls */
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
static bool is_named(const struct launch *launch, const char *const *patterns)
{
    for (const char *const *pattern = patterns; *pattern; pattern++)
        if (glob_matches(*pattern, basename(launch->program)))
            return true;
    char line[256];
    FILE *file = fopen(launch->program, "re");
    bool is_script = file && fgets(line, sizeof line, file) && !strncmp(line, "#!", 2);
    if (file)
        fclose(file);
    return is_script && any_word_matches(line + 2, patterns);
}

#define IS_NAMED(launch, ...) is_named(launch, (const char *const[]){__VA_ARGS__, NULL})

static bool is_python(const struct launch *launch)
{
    return IS_NAMED(launch, "python*", "pypy*", "*.py");
}

static const struct runtime runtime_python = {
    .recognises = is_python,
    .advice = "Python programs need CPython 3.9 or newer",
};

static bool is_ruby(const struct launch *launch)
{
    return IS_NAMED(launch, "*ruby", "*.rb");
}

static const struct runtime runtime_ruby = {
    .recognises = is_ruby,
    .advice = "Ruby programs need CRuby 3.1 or newer",
};

static bool is_powershell(const struct launch *launch)
{
    return IS_NAMED(launch, "pwsh*", "*.ps1");
}

static const struct runtime runtime_powershell = {
    .recognises = is_powershell,
    .advice = "scripts need PowerShell 7, and a policy that allows start-up hooks",
};

/* The `dotnet` command, or an apphost. */
static bool is_dotnet(const struct launch *launch)
{
    char *settings = xformat("%s.runtimeconfig.json", launch->program);
    bool found = glob_matches("*/dotnet", launch->program) || !access(settings, F_OK);
    free(settings);
    return found;
}

static const struct runtime runtime_dotnet = {
    .recognises = is_dotnet,
    .advice = ".NET programs need .NET 8 or newer, and DOTNET_EnableDiagnostics not set to 0; "
              "the SDK's own commands are not traced",
};

static bool is_shell(const struct launch *launch)
{
    return IS_NAMED(launch, "bash", "sh", "dash", "zsh", "ksh", "*.sh");
}

static const struct runtime runtime_shell = {
    .recognises = is_shell,
    .advice = "a shell's own commands are not recorded, but a log of bash -x can be loaded: "
              "see tracetui-formats(7)",
};

static bool is_node(const struct launch *launch)
{
    return IS_NAMED(launch, "node", "nodejs");
}

static const struct runtime runtime_node = {
    .recognises = is_node,
    .advice = "JavaScript's are not recorded, but the profile of node --cpu-prof can be loaded",
};

static bool is_unsupported(const struct launch *launch)
{
    return IS_NAMED(launch, "java", "perl", "perl5*", "php", "lua", "luajit", "lua5*", "Rscript",
                    "tclsh*", "deno", "bun", "awk", "gawk", "mawk");
}

static const struct runtime runtime_unsupported = {
    .recognises = is_unsupported,
    .advice = "this language's are not recorded; tracetui-formats(7) lists the profiles that can "
              "be loaded",
};

static const struct runtime runtime_native = {
    .advice = "for compiled code try --sample 1000, or build C or C++ with -g and "
              "-finstrument-functions, or for values too -fpatchable-function-entry=5 or "
              "-pg -mfentry",
};

/* The last takes any program. */
static const struct runtime *const runtimes[] = {
    &runtime_powershell, &runtime_python, &runtime_ruby,        &runtime_dotnet,
    &runtime_shell,      &runtime_node,   &runtime_unsupported, &runtime_native,
};

const char *runtimes_advice(const struct launch *launch)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(runtimes) && !runtimes[i]->recognises(launch))
        i++;
    return runtimes[i]->advice;
}
