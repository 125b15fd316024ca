#include "record/launch.h"

static bool is_python(const struct launch *launch)
{
    const char *slash = strrchr(launch->program, '/');
    const char *name = slash ? slash + 1 : launch->program;
    return glob_matches("python*", name) || glob_matches("pypy*", name) ||
           glob_matches("*.py", name);
}

static const struct runtime runtime_python = {
    .recognises = is_python,
    .advice = "Python programs need CPython 3.9 or newer",
};

static bool is_ruby(const struct launch *launch)
{
    return glob_matches("*ruby", launch->program) || glob_matches("*.rb", launch->program);
}

static const struct runtime runtime_ruby = {
    .recognises = is_ruby,
    .advice = "Ruby programs need CRuby 3.1 or newer",
};

static bool is_powershell(const struct launch *launch)
{
    return glob_matches("*/pwsh*", launch->program) || glob_matches("*.ps1", launch->program);
}

static const struct runtime runtime_powershell = {
    .recognises = is_powershell,
    .advice = "scripts need PowerShell 7, and a policy that allows start-up hooks",
};

static const struct runtime runtime_native = {
    .advice = "try --sample 1000, or build C or C++ with -g and -finstrument-functions, "
              "or -pg -mfentry for values too",
};

/* The last takes any program. */
static const struct runtime *const runtimes[] = {
    &runtime_powershell, &runtime_python, &runtime_ruby, &runtime_dotnet, &runtime_native,
};

bool runtimes_prepare(struct launch *launch, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(runtimes); i++)
        if (runtimes[i]->prepare && !runtimes[i]->prepare(launch, error))
            return false;
    return true;
}

const char *runtimes_advice(const struct launch *launch)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(runtimes) && !runtimes[i]->recognises(launch))
        i++;
    return runtimes[i]->advice;
}
