#include "ui/screen/terminal.h"

#include "base/memory.h"
#include "base/unicode.h"

#include <curses.h>
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum {
    ESCAPE_DELAY_MS = 25,
    REPORT_DELAY_MS = 200,
    HANGUP_CHECK_MS = 500
};

/* Of xterm's mouse reports. */
enum {
    KEY_SGR_REPORT = KEY_MAX + 1000, /* past those that ncurses gives to extended keys */
    KEY_X10_REPORT,
    MOUSE_MODIFIERS = 4 | 8 | 16,
    X10_RELEASE = 3,
    WHEEL_UP = 64,
    WHEEL_DOWN = 65
};

static const int fatal_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGILL,  SIGTRAP, SIGABRT,
                                    SIGBUS,  SIGFPE,  SIGUSR1, SIGSEGV, SIGUSR2, SIGPIPE,
                                    SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ, SIGSYS};

/* Global, since signal and exit handlers need it. */
static struct {
    FILE *file;
    int descriptor;
    SCREEN *screen;
    WINDOW *input; /* a pad, so that reading a key never shows a half-drawn screen */
    struct termios modes;
    struct buffer reset; /* what undoes our changes, ready for a signal handler to write */
    struct sigaction previous[COUNT_OF(fatal_signals)];
    ARRAY(struct event) kept;
} terminal;

static void restore_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &terminal.previous[i], NULL);
}

static void die_tidily(int number)
{
    /* While we are suspended, the terminal is already restored and belongs to another. */
    if (tcgetpgrp(terminal.descriptor) == getpgrp()) {
        (void)!write(terminal.descriptor, terminal.reset.data, terminal.reset.size);
        tcsetattr(terminal.descriptor, TCSAFLUSH, &terminal.modes);
    }
    restore_signals();
    raise(number);
}

static void catch_signals(void)
{
    static char spare_stack[1 << 16]; /* for when the crash is the stack's running out */
    stack_t stack;
    if (!sigaltstack(NULL, &stack) && stack.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    struct sigaction action = {.sa_handler = die_tidily, .sa_flags = SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        if (terminal.previous[i].sa_handler != SIG_IGN)
            sigaction(fatal_signals[i], &action, NULL);
}

static void prepare_reset(bool mouse)
{
    static const char *const capabilities[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    if (mouse)
        buffer_add(&terminal.reset, TEXT("\033[?1006l\033[?1000l"));
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        const char *sequence = tigetstr(capabilities[i]);
        if (sequence) /* "$<" begins a delay, which is not to be sent */
            buffer_add(&terminal.reset, text_between(sequence, strchrnul(sequence, '$')));
    }
}

static void set_modes(void)
{
    cbreak();
    noecho();
    nonl();
    curs_set(0);
    typeahead(-1);
    set_escdelay(ESCAPE_DELAY_MS);

    /* Ctrl-C becomes a key, so that it can cancel a query without ending the program. */
    struct termios modes = terminal.modes;
    tcgetattr(terminal.descriptor, &modes);
    modes.c_cc[VINTR] = _POSIX_VDISABLE;
    tcsetattr(terminal.descriptor, TCSANOW, &modes);
    def_prog_mode();
}

/* ncurses takes a compiled description from $TERMINFO in place of a directory. */
static SCREEN *open_screen(FILE *file)
{
    extern const char ansi_terminal[];
    SCREEN *screen = newterm(NULL, file, file);
    if (screen || setenv("TERMINFO", ansi_terminal, 1))
        return screen;
    return newterm("tracetui", file, file);
}

/* ncurses makes one event of the reports that arrive together, as a tap's press and release do over
 * a network. So it only turns the mouse on and off, and the reports are read here. */
static bool take_over_mouse(void)
{
    const char *start = tigetstr("kmous");
    if (!start || !mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED, NULL))
        return false;
    define_key(start, 0);
    define_key("\033[<", KEY_SGR_REPORT);
    define_key("\033[M", KEY_X10_REPORT);
    return true;
}

bool terminal_start(bool mouse, struct error *error)
{
    terminal.file = fopen("/dev/tty", "r+e");
    if (!terminal.file) /* a chroot has none */
        terminal.file = fdopen(dup(STDOUT_FILENO), "r+");
    if (!terminal.file)
        return FAIL(error, "cannot open the terminal: %s", strerror(errno));
    terminal.descriptor = fileno(terminal.file);
    tcgetattr(terminal.descriptor, &terminal.modes);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], NULL, &terminal.previous[i]);

    terminal.screen = open_screen(terminal.file);
    if (!terminal.screen || !tigetstr("cup")) {
        terminal_stop();
        const char *name = getenv("TERM");
        return FAIL(error, "cannot draw on a terminal of type '%s'; try TERM=xterm-256color",
                    name ? name : "");
    }
    terminal.input = newpad(1, 1);
    keypad(terminal.input, true);
    prepare_reset(mouse && take_over_mouse());
    catch_signals();
    atexit(terminal_stop);
    /* Last words wait in the buffer until the screen that would swallow them is gone. */
    static char last_words[BUFSIZ];
    setvbuf(stderr, last_words, _IOFBF, sizeof last_words);
    set_modes();
    return true;
}

void terminal_stop(void)
{
    if (!terminal.file)
        return;
    if (terminal.screen) {
        endwin();
        delscreen(terminal.screen);
    }
    restore_signals();
    fclose(terminal.file);
    fflush(stderr);
    setvbuf(stderr, NULL, _IONBF, 0);
    buffer_free(&terminal.reset);
    free(terminal.kept.items);
    memset(&terminal, 0, sizeof terminal);
}

void terminal_copy(struct text text)
{
    struct buffer digits = {0};
    add_base64(&digits, text);
    fprintf(terminal.file, "\033]52;c;%s\a", buffer_string(&digits));
    fflush(terminal.file);
    buffer_free(&digits);
}

/* Its standard streams are the terminal, since ours may be pipes. */
static int run_on_terminal(char *const *arguments)
{
    posix_spawn_file_actions_t streams;
    posix_spawnattr_t attributes;
    sigset_t all;
    pid_t child;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_init(&streams);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        posix_spawn_file_actions_adddup2(&streams, terminal.descriptor, stream);
    int failure = posix_spawnp(&child, *arguments, &streams, &attributes, arguments, environ);
    while (!failure && waitpid(child, NULL, 0) < 0 && errno == EINTR)
        continue;
    posix_spawn_file_actions_destroy(&streams);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

int terminal_lend(char *const *arguments)
{
    /* The keys that send these are meant for the program. Ctrl-Z stops us both, with no redraw. */
    static const int typed[] = {SIGINT, SIGQUIT, SIGTSTP};
    struct sigaction ours[COUNT_OF(typed)];
    endwin();
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        sigaction(typed[i],
                  &(struct sigaction){.sa_handler = typed[i] == SIGTSTP ? SIG_DFL : SIG_IGN},
                  &ours[i]);
    int failure = run_on_terminal(arguments);
    for (size_t i = 0; i < COUNT_OF(typed); i++)
        sigaction(typed[i], &ours[i], NULL);
    refresh();
    return failure;
}

/* The button, column and row: "0;12;5M" with m for a release, or else a byte for each. */
static bool read_mouse(bool is_sgr, struct event *event)
{
    int fields[3] = {0}, byte = 0;
    wtimeout(terminal.input, REPORT_DELAY_MS);
    for (size_t i = 0; i < COUNT_OF(fields) && byte != ERR; i++) {
        while ((byte = wgetch(terminal.input)) >= '0' && byte <= '9' && is_sgr)
            fields[i] = MIN(fields[i] * 10 + byte - '0', SHRT_MAX);
        fields[i] = is_sgr ? fields[i] : byte - ' ';
    }
    int button = fields[0] & ~MOUSE_MODIFIERS;
    bool is_release = is_sgr ? byte == 'm' && !button : button == X10_RELEASE;
    event->x = fields[1] - 1;
    event->y = fields[2] - 1;
    event->step = (button == WHEEL_DOWN) - (button == WHEEL_UP);
    event->kind = event->step ? EVENT_WHEEL : is_release ? EVENT_RELEASE : EVENT_PRESS;
    return byte != ERR && event->x >= 0 && event->y >= 0 && (event->step || is_release || !button);
}

static void name_key(struct event *event, bool is_function_key, wint_t code)
{
    static const struct {
        bool is_function_key;
        wint_t code;
        const char *name;
    } names[] = {
        {true, KEY_UP, "Up"},
        {true, KEY_DOWN, "Down"},
        {true, KEY_LEFT, "Left"},
        {true, KEY_RIGHT, "Right"},
        {true, KEY_SLEFT, "Shift-Left"},
        {true, KEY_SRIGHT, "Shift-Right"},
        {true, KEY_PPAGE, "PgUp"},
        {true, KEY_NPAGE, "PgDn"},
        {true, KEY_HOME, "Home"},
        {true, KEY_END, "End"},
        {true, KEY_ENTER, "Enter"},
        {true, KEY_BACKSPACE, "Backspace"},
        {true, KEY_DC, "Delete"},
        {true, KEY_BTAB, "Shift-Tab"},
        {true, KEY_F(1), "F1"},
        {false, '\r', "Enter"},
        {false, '\n', "Enter"},
        {false, '\t', "Tab"},
        {false, '\b', "Backspace"},
        {false, 0x7f, "Backspace"},
        {false, '\033', "Esc"},
        {false, ' ', "Space"},
    };
    if (!is_function_key && !is_unprintable(code))
        event->character = code;
    if (!is_function_key && code < 0x80)
        snprintf(event->key, sizeof event->key, code < ' ' ? "Ctrl-%c" : "%c",
                 (int)(code < ' ' ? code + '@' : code));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i].is_function_key == is_function_key && names[i].code == code)
            snprintf(event->key, sizeof event->key, "%s", names[i].name);
}

static bool has_hung_up(void)
{
    struct pollfd state = {.fd = terminal.descriptor};
    return errno == EIO || poll(&state, 1, 0) > 0;
}

static bool read_event(int timeout_ms, struct event *event)
{
    *event = (struct event){.kind = EVENT_KEY};
    wint_t code;
    wtimeout(terminal.input, timeout_ms);
    errno = 0;
    int status = wget_wch(terminal.input, &code);
    if (status == ERR) {
        event->kind = EVENT_HANGUP;
        return has_hung_up();
    }
    if (status == KEY_CODE_YES && (code == KEY_SGR_REPORT || code == KEY_X10_REPORT))
        return read_mouse(code == KEY_SGR_REPORT, event);
    if (status == KEY_CODE_YES && code == KEY_RESIZE)
        event->kind = EVENT_RESIZE;
    else
        name_key(event, status == KEY_CODE_YES, code);
    return true;
}

struct event terminal_wait(void)
{
    struct event event;
    if (terminal.kept.count) {
        event = terminal.kept.items[0];
        memmove(terminal.kept.items, terminal.kept.items + 1, --terminal.kept.count * sizeof event);
        return event;
    }
    while (!read_event(HANGUP_CHECK_MS, &event))
        continue;
    return event;
}

bool terminal_is_ready(int timeout_ms)
{
    struct event event;
    if (!terminal.kept.count && read_event(timeout_ms, &event))
        *ARRAY_ADD(terminal.kept) = event;
    return terminal.kept.count;
}

bool terminal_interrupted(void)
{
    for (struct event event; read_event(0, &event);) {
        if (event.kind == EVENT_HANGUP || event_is(&event, "Esc Ctrl-C")) {
            terminal.kept.count = 0;
            return true;
        }
        *ARRAY_ADD(terminal.kept) = event;
    }
    return false;
}

bool event_is(const struct event *event, const char *keys)
{
    while (keys && *keys) {
        const char *end = strchrnul(keys, ' ');
        if (text_equal(text_between(keys, end), text_of(event->key)))
            return true;
        keys = end + (*end == ' ');
    }
    return false;
}
