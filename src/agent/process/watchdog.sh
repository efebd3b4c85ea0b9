#!/bin/sh
# Ends one job's process tree when told to, or when the worker dies and so closes stdin.
# $1: the job's id. $2: `proc` or `ps`, how to list processes. Stdin: the job's process group, then any line.
trap '' HUP INT TERM
id=$1 source=$2 known=
read -r group && read -r _

# Prints `pid parent group state` for each process, and `pid` alone for each that has one of the job's marks.
processes() {
    if [ "$source" = proc ]; then
        grep -ls -e "SWEEPBOARD_JOB_$id=" -e "^Max file locks  *$id " /proc/[0-9]*/environ /proc/[0-9]*/limits |
            awk -F/ '{ print $3 }'
        cat /proc/[0-9]*/stat | awk '{ pid = $1; if (sub(/.*\) /, "")) print pid, $2, $3, $1 }'
    else
        ps axeww -o pid= -o ppid= -o pgid= -o stat= -o command= |
            awk -v id="$id" '{ print $1, $2, $3, $4 } index($0, "SWEEPBOARD_JOB_" id "=") { print $1 }'
    fi
}

# Sets `known` to the live members of the tree: the group, the marked, those known before, and all their descendants.
find_tree() {
    known=$(processes | awk -v group="$group" -v known="$known" '
        function add(pid) { if (!(pid in member)) { member[pid]; queue[++count] = pid } }
        BEGIN { for (n = split(known, before); n > 0; n--) add(before[n]) }
        NF == 1 || $3 == group { add($1) }
        NF == 4 { children[$2] = children[$2] " " $1; if ($4 !~ /^[ZX]/) alive[$1] }
        END {
            for (at = 1; at <= count; at++) {
                for (n = split(children[queue[at]], below); n > 0; n--) add(below[n])
                if (queue[at] in alive) printf "%s ", queue[at]
            }
        }')
    [ -n "$known" ]
}

signal() {
    # shellcheck disable=SC2086 # a list of numbers
    kill -s "$1" $known
}

if find_tree; then
    signal TERM
    signal CONT
    # Listing is slow on a busy machine, and must not stretch the four seconds.
    deadline=$(($(date +%s) + 4))
    for pause in 0.05 0.15 0.3 0.5 1 1 1; do
        [ "$(date +%s)" -le "$deadline" ] || break
        sleep "$pause"
        find_tree || exit 0
    done
    # A stopped process can't fork between the listing and the kill.
    for _ in 1 2 3 4 5; do
        signal STOP
        find_tree
        signal KILL
        find_tree || exit 0
    done
fi
# Even where no process could be listed, the group ends.
[ -z "$group" ] || kill -s KILL -- "-$group"
