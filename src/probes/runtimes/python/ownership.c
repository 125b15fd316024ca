/* Whose code is the program's. Besides all that is not installed, the command says: it is the
 * package that -m names or that a console script starts, or that a test runner is pointed at. */
#include "probes/abi/kernel.h"
#include "probes/runtimes/python/python.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LAUNCHER_NAMES_MOST = 3, /* a module, and perhaps a class and its method */
    FRONT_END_NAMES_MOST = 24,
    PACKAGES_SIZE = 2048,
};

/* Lists have a space on each side of every name. */
#define TEST_RUNNERS " pytest _pytest py unittest nose nose2 "
/* These run the user's code, which is what is wanted. */
#define HOSTS                                                                               \
    " celery coverage daphne django fastapi flask granian gunicorn hypercorn rq streamlit " \
    "uvicorn waitress "

static char library[4096], packages[PACKAGES_SIZE] = " ";
/* Names that are only guessed to be packages, and so count only if one is installed. */
static char guesses[PACKAGES_SIZE] = " ";

static bool is_in(const char *list, const char *name, size_t size)
{
    for (const char *at = list; size && (at = strchr(at, ' ')) && *++at;)
        if (!strncasecmp(at, name, size) && at[size] == ' ')
            return true;
    return false;
}

static bool has_package_of(const char *list, const char *module)
{
    return module && is_in(list, module, strcspn(module, "."));
}

static void add_to(char list[PACKAGES_SIZE], const char *name, size_t size)
{
    size_t used = strlen(list);
    if (!size || used + size + 2 > PACKAGES_SIZE)
        return;
    for (size_t i = 0; i < size; i++)
        list[used + i] = name[i] == '-' ? '_' : name[i];
    list[used + size] = ' ';
}

void ownership_start(void)
{
    const char *file = text_of_str(item(loaded_module_dict("encodings"), "__file__"));
    const char *end = file ? strstr(file, "/encodings/") : NULL;
    if (!end && (file = text_of_str(py.PySys_GetObject("_stdlib_dir"))))
        end = file + strlen(file);
    if (end)
        snprintf(library, sizeof library, "%.*s/", (int)(end - file), file);
}

/* What follows site-packages in a path; or NULL. */
static const char *installed_part(const char *path)
{
    const char *at = strstr(path, "/site-packages/");
    at = at ? at : strstr(path, "/dist-packages/");
    return at ? at + strlen("/site-packages/") : NULL;
}

/* A project is often tested in its own directory, against a copy that has been installed. */
static void read_directory(void)
{
    char path[4096];
    if (KERNEL(getcwd, path, sizeof path) <= 0)
        return;
    const char *installed = installed_part(path), *name = basename(path);
    if (installed)
        add_to(packages, installed, strcspn(installed, "/"));
    size_t size = 0;
    while (name[size] && !(name[size] == '-' && isdigit((unsigned char)name[size + 1])))
        size++;
    add_to(guesses, name, size);
}

static void read_test_arguments(bool takes_modules)
{
    py_object *words = py.PySys_GetObject("argv");
    ssize_t count = has_flag(words, TYPE_IS_LIST) ? py.PyList_Size(words) : 0;
    for (ssize_t i = 1; i < count; i++) {
        const char *word = text_of_str(py.PyList_GetItem(words, i));
        takes_modules |= word && !strcmp(word, "--pyargs");
    }
    for (ssize_t i = 1; i < count; i++) {
        const char *word = text_of_str(py.PyList_GetItem(words, i));
        const char *installed = word ? installed_part(word) : NULL;
        if (word && *word == '-')
            i += strlen(word) == 2 && strchr("kmpcoWn", word[1]);
        else if (installed)
            add_to(packages, installed, strcspn(installed, "/.:"));
        else if (word && takes_modules)
            add_to(packages, word, strcspn(word, "/.:"));
    }
    read_directory();
}

void ownership_run_module(const char *name)
{
    if (has_package_of(TEST_RUNNERS, name))
        read_test_arguments(!has_package_of(" pytest py ", name));
    else if (name && !has_package_of(HOSTS, name))
        add_to(packages, name, strcspn(name, ".=<> "));
}

/* setuptools' older scripts look the function up, and say "name==version" for where. */
static void read_requirement(py_object *constants, const char *file)
{
    for (ssize_t i = 0; i < py.PyTuple_Size(constants); i++) {
        const char *text = text_of_str(py.PyTuple_GetItem(constants, i));
        char name[NAME_SIZE];
        if (text && strstr(text, "==")) {
            snprintf(name, sizeof name, "%.*s", (int)strcspn(text, "="), text);
            ownership_run_module(name);
            ownership_run_module(basename(file));
            return;
        }
    }
}

static bool is_installed_command(const char *file)
{
    const char *python = text_of_str(py.PySys_GetObject("executable"));
    size_t size = (size_t)(basename(file) - file);
    return glob_matches("/usr/*bin/*", file) || glob_matches("*/.local/bin/*", file) ||
           (python && size && size == (size_t)(basename(python) - python) &&
            !strncmp(python, file, size));
}

/* An installed command that is short and defines nothing only starts the packages that it imports.
 */
static void read_front_end(py_object *names, py_object *constants)
{
    if (py.PyTuple_Size(names) > FRONT_END_NAMES_MOST)
        return;
    for (ssize_t i = 0; i < py.PyTuple_Size(constants); i++)
        if (type_of(py.PyTuple_GetItem(constants, i)) == py.PyCode_Type)
            return;
    for (ssize_t i = 0; i < py.PyTuple_Size(names); i++) {
        const char *name = text_of_str(py.PyTuple_GetItem(names, i));
        if (name && !has_package_of(HOSTS "pkg_resources importlib_metadata ", name))
            add_to(guesses, name, strcspn(name, "."));
    }
}

/* A console script only imports one function and calls it. */
static void read_console_script(py_object *names, py_object *constants, const char *file)
{
    static const char usual[] = " re sys __name__ argv sub exit endswith removesuffix SystemExit ";
    const char *first = NULL;
    int count = 0;
    for (ssize_t i = 0; i < py.PyTuple_Size(names); i++) {
        const char *name = text_of_str(py.PyTuple_GetItem(names, i));
        if (name && !strcmp(name, "__requires__"))
            read_requirement(constants, file);
        if (name && !is_in(usual, name, strlen(name))) {
            first = count ? first : name;
            count += strcmp(name, "print") ? 1 : LAUNCHER_NAMES_MOST;
        }
    }
    if (count <= LAUNCHER_NAMES_MOST)
        ownership_run_module(first);
}

void ownership_read_script(py_object *code, const char *file)
{
    if (!file || *file == '<')
        return;
    py_object *names = attribute(code, "co_names"), *constants = attribute(code, "co_consts");
    if (names && constants && !glob_matches("*.py*", basename(file)))
        read_console_script(names, constants, file);
    if (names && constants && is_installed_command(file))
        read_front_end(names, constants);
    py.Py_DecRef(names);
    py.Py_DecRef(constants);
}

/* multiprocessing runs the main module again, under another name. */
bool module_is_main(const char *module)
{
    return !strcmp(module, "__main__") || !strcmp(module, "__mp_main__");
}

bool module_runs_tests(const char *module)
{
    return has_package_of(TEST_RUNNERS, module);
}

/* In PyInstaller's bundle, a file's path does not say whose it is. */
const char *ownership_file(const char *module, const char *file, char room[NAME_SIZE])
{
    if (!module || !file || *file == '<' || !py.PySys_GetObject("_MEIPASS"))
        return file;
    py_object *standard = py.PySys_GetObject("stdlib_module_names");
    snprintf(room, NAME_SIZE, "%.*s", (int)strcspn(module, "."), module);
    py_object *package = standard && is_set(standard) ? py.PyUnicode_FromString(room) : NULL;
    bool is_library = (package && py.PySequence_Contains(standard, package) > 0) ||
                      glob_matches("*PyInstaller/*", file) ||
                      glob_matches("pyi*_*", basename(file));
    py.Py_DecRef(package);
    snprintf(room, NAME_SIZE, "<frozen %s>", module_is_main(module) ? basename(file) : module);
    return is_library ? room : file;
}

bool code_is_own(const char *module, const char *file)
{
    if (file && !strncmp(file, "<frozen pyi", strlen("<frozen pyi")))
        return false; /* PyInstaller runs its hooks as the main module */
    if (module && (module_is_main(module) || has_package_of(packages, module)))
        return true;
    if (!file || !*file || *file == '<')
        return false;
    /* pytest gives a test's file no package, unless its directory is one. */
    const char *installed = installed_part(file);
    if (installed)
        return is_in(packages, installed, strcspn(installed, "/")) ||
               (has_package_of(guesses, module) && !module_runs_tests(module));
    return !(*library && !strncmp(file, library, strlen(library)));
}

bool module_is_own(const char *name)
{
    py_object *file = name ? module_item(name, "__file__") : NULL;
    bool own =
        name && (code_is_own(name, text_of_str(file)) ||
                 filter_includes_package(probe.control, &(struct function_facts){.module = name}));
    py.Py_DecRef(file);
    return own;
}
