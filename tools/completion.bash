# shellcheck shell=bash
# Bash completion for the five tools. Options and their values are read from the tool's --help.

# Prints the tool's long options, with a "=" behind those that need a value.
_pcs_options() {
    "$1" --help 2>/dev/null | sed -nE 's/^ +(-[[:alnum:]], )?(--[[:alnum:]-]+=?).*/\2/p'
}

# Prints the words that an option takes. --help gives them in one of three ways: "--x=a|b", or
# "--x=NAME  a, b or c", or "--x=NAME" with a sentence "NAME is one of: a, b." further down.
_pcs_values() {
    local help line name rest
    help=$("$1" --help 2>/dev/null | sed -E 's/\[,[A-Z]+\]| \([^)]*\)//g')
    line=$(sed -nE "s/^ +(-[[:alnum:]], )?$2\[?=//p" <<<"$help")
    read -r name rest <<<"$line"
    name=${name%%[],]*}
    if [[ $name == *'|'* ]]; then
        echo "${name//|/ }"
    elif [[ $rest =~ ^([[:alnum:]]+,\ )+[[:alnum:]]+\ or\ [[:alnum:]]+$ ]]; then
        rest=${rest/ or / }
        echo "${rest//,/}"
    elif [[ $help =~ $name\ is\ one\ of:([^.]*) && $name ]]; then
        echo "${BASH_REMATCH[1]//,/}"
    fi
}

_pcs_complete() {
    local tool=$1 line=${COMP_LINE:0:COMP_POINT} word option value done_part=''
    word=${line##*[[:space:]]}
    COMPREPLY=()
    if [[ $line == *' -- '* ]]; then
        [[ ${line#* -- } != "$word" ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    elif [[ $word =~ ^(--[[:alnum:]-]+)=(.*) ]]; then
        option=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]}
        [[ $value != *,* ]] || done_part=${value%,*},
        mapfile -t COMPREPLY < <(compgen -P "$done_part" -W "$(_pcs_values "$tool" "$option")" \
            -- "${value##*,}")
    elif [[ $word == -* ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$(_pcs_options "$tool")" -- "$word")
        [[ ${COMPREPLY[*]} != *= ]] || compopt -o nospace 2>/dev/null
    fi
    return 0
}

# Where nothing above applies, file names are completed.
complete -o default -F _pcs_complete pcap-rec pcap-sym pcap-inject pcap-agg pcap-cat
