# shellcheck shell=bash
# Functions, expansions and associative arrays, without starting a process.
declare -A seen
note() {
    local name=${1##*/} folder=${1%/*}
    case $name in
    *7.log) seen[$folder]+="${name%.log} " ;;
    *) seen[${folder//\//_}]=${name^^} ;;
    esac
}
for ((i = 0; i < 25000; i++)); do
    printf -v path '/var/app%d/day%d/part%d.log' $((i % 31)) $((i % 53)) "$i"
    note "$path"
done
echo "${#seen[@]}"
