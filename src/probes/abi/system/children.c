/* The system calls that start, end and signal other processes. */
#include "probes/abi/system/calls.h"

#include <sys/wait.h>

enum {
    WORDS_AT_ONCE = 16
};

void draft_add_command(struct system_draft *draft, struct phrase *phrase, uintptr_t words)
{
    const struct system_source *source = draft->source;
    struct command_words command = draft_words(draft, phrase);
    uintptr_t list[WORDS_AT_ONCE];
    for (size_t count = WORDS_AT_ONCE; words && count == WORDS_AT_ONCE; words += sizeof list) {
        count = source->fetch(source, list, words, sizeof list) / sizeof *list;
        for (size_t i = 0; i < count; i++) {
            struct text word = draft_read(draft, list[i], false);
            if (!word.data || phrase->size == phrase->room)
                return;
            command_words_add(&command, word);
        }
    }
}

/* Gives the address of the arguments. */
static uintptr_t add_program(struct system_draft *draft, struct phrase *phrase,
                             const kernel_request request)
{
    bool is_at = request[0] == SYS_execveat;
    struct text name = draft_read(draft, (uintptr_t)request[1 + is_at], false);
    draft_add_path(draft, phrase, is_at ? (int)request[1] : AT_FDCWD,
                   name.size || !is_at ? name : TEXT("."));
    return (uintptr_t)request[2 + is_at];
}

bool describe_failed_exec(struct system_draft *draft, const kernel_request request, long result)
{
    draft->kind = SYSTEM_PROCESS;
    draft->operation = "exec";
    if (result < 0)
        draft_add_command(draft, &draft->detail, add_program(draft, &draft->target, request));
    return result < 0;
}

void system_describe_exec(struct system_draft *draft, const struct system_source *source,
                          const kernel_request request, pid_t pid)
{
    draft_begin(draft, source, SYSTEM_PROCESS, "exec");
    draft->head.pid = pid;
    draft_add_command(draft, &draft->target, add_program(draft, &draft->detail, request));
}

static void name_child(struct system_draft *draft, const char *operation, pid_t child)
{
    draft->kind = SYSTEM_PROCESS;
    draft->operation = operation;
    draft->head = (struct raw_system){.target = TARGET_ENDED, .pid = child};
}

void system_describe_fork(struct system_draft *draft, const struct system_source *source,
                          pid_t child)
{
    draft_begin(draft, source, SYSTEM_PROCESS, "spawn");
    draft->head = (struct raw_system){.target = TARGET_FORKED, .pid = child};
}

/* `code` is such as CLD_EXITED. A child that only stopped or went on makes no event. */
static bool describe_end(struct system_draft *draft, pid_t child, int code, int status)
{
    char room[SYSTEM_WORD_MOST];
    if (child <= 0 || (code != CLD_EXITED && code != CLD_KILLED && code != CLD_DUMPED))
        return false;
    name_child(draft, code == CLD_EXITED ? "exit" : "killed", child);
    if (code != CLD_EXITED)
        phrase_add(&draft->error, text_of(signal_name(status, room)));
    else if (status)
        phrase_add_number(&draft->error, "exit ", status);
    phrase_add(&draft->detail, code == CLD_DUMPED ? TEXT("core dumped") : NO_TEXT);
    return true;
}

/* What the kernel has just written can be read here with no care. */
static bool read_answer(const struct system_source *source, void *to, long address, size_t size)
{
    return address && (source->tid ? source->fetch(source, to, (uintptr_t)address, size) == size
                                   : !!memcpy(to, (const void *)address, size));
}

bool describe_wait(struct system_draft *draft, const kernel_request request, long result)
{
    int status;
    if (result <= 0)
        return false;
    if (!read_answer(draft->source, &status, request[2], sizeof status)) {
        name_child(draft, "exit", (pid_t)result);
        phrase_add(&draft->detail, TEXT("status not asked for"));
        return true;
    }
    return WIFEXITED(status)
               ? describe_end(draft, (pid_t)result, CLD_EXITED, WEXITSTATUS(status))
               : WIFSIGNALED(status) &&
                     describe_end(draft, (pid_t)result, WCOREDUMP(status) ? CLD_DUMPED : CLD_KILLED,
                                  WTERMSIG(status));
}

bool describe_waitid(struct system_draft *draft, const kernel_request request, long result)
{
    siginfo_t child;
    return !result && !(request[4] & WNOWAIT) &&
           read_answer(draft->source, &child, request[3], sizeof child) &&
           describe_end(draft, child.si_pid, child.si_code, child.si_status);
}

bool describe_kill(struct system_draft *draft, const kernel_request request, long result)
{
    char room[SYSTEM_WORD_MOST];
    pid_t pid = (pid_t)request[1];
    int number = (int)request[2];
    (void)result;
    draft->kind = SYSTEM_SIGNAL;
    draft->operation = "kill";
    phrase_add(&draft->target, number ? text_of(signal_name(number, room)) : TEXT("signal 0"));
    if (request[0] == SYS_pidfd_send_signal)
        phrase_add_number(&draft->detail, "the process of descriptor ", pid);
    else if (pid > 0 || pid < -1)
        phrase_add_number(&draft->detail, pid > 0 ? "pid " : "group ", pid > 0 ? pid : -(long)pid);
    else
        phrase_add(&draft->detail, pid ? TEXT("all processes") : TEXT("its own group"));
    return true;
}
