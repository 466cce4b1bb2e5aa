# shellcheck shell=bash
# Bash completion for puddle. Commands, flags and their choices are read from its own --help.

# Prints each flag of a subcommand on a line, as --flag or --flag=VALUE.
_puddle_flags() {
    "$1" "$2" --help 2>/dev/null |
        sed -nE 's/^ {2,6}(-., )?(--[a-z-]+)(\[?(=[^] ]+))?.*/\2\4/p'
}

_puddle_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

_puddle() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split flags value index
    _init_completion -s || return
    if ((cword == 1)); then
        _puddle_offer "$("$1" --help | sed -nE 's/^  ([a-z]+) .*/\1/p') --help --version"
        return
    fi

    for ((index = 2; index < COMP_CWORD; index++)); do
        if [[ ${words[1]} == @(run|fail) && ${COMP_WORDS[index]} == -- ]]; then
            _command_offset $((index + 1))
            return
        fi
    done

    flags=$(_puddle_flags "$1" "${words[1]}")
    value=$(awk -F= -v flag="$prev" '$1 == flag { print $2 }' <<<"$flags")
    if [[ $value == on\|off && $split != true ]]; then
        value= # a switch needs no value
    fi
    case $value in
    *\|*) _puddle_offer "${value//|/ }" ;;
    DIR) _filedir -d ;;
    FILE | PATH) _filedir ;;
    ?*) ;;
    *)
        if [[ $cur == -* ]]; then
            _puddle_offer "$(cut -d= -f1 <<<"$flags")"
        elif [[ $prev == -o ]]; then
            _filedir
        elif [[ ${words[1]} == @(run|fail) && $cur != */* ]]; then
            mapfile -t COMPREPLY < <(compgen -c -- "$cur")
        elif [[ ${words[1]} == @(snapshot|top) ]]; then
            _pids
        else
            _filedir
        fi
        ;;
    esac
}

complete -F _puddle puddle
