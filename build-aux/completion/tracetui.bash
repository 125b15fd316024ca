# Completion for bash. Commands and options come from the program's own help.

_tracetui() {
    local word=${COMP_WORDS[COMP_CWORD]} program=${COMP_WORDS[0]} choices=
    if [[ $word == -* ]]; then
        choices=$("$program" help --options "${COMP_WORDS[1]}" 2>/dev/null)
    elif ((COMP_CWORD == 1)); then
        choices=$("$program" help --commands 2>/dev/null)
        compopt -o filenames 2>/dev/null
    elif [[ ${COMP_WORDS[1]} == help ]]; then
        choices=$("$program" help --topics 2>/dev/null)
    fi
    mapfile -t COMPREPLY < <(
        compgen -W "$choices" -- "$word"
        if ((COMP_CWORD == 1)); then compgen -f -- "$word"; fi
    )
}
complete -o default -F _tracetui tracetui tracetui-portable
