# Completes git-fanout and git fanout. It belongs in a conf.d folder: fish loads
# a completion by its command's name, and fish 3.6 does not do so for git's subcommands.

# Prints the words before the cursor from "fanout" on, and fails if there are none.
function __git_fanout_typed
    set -l typed (commandline --tokenize --cut-at-cursor --current-process)
    if test "$typed[1]" = git
        set -e typed[1]
        while contains -- "$typed[1]" -C -c
            set -e typed[1..2]
        end
        test "$typed[1]" = fanout; or return
    end
    printf '%s\n' $typed
end

function __git_fanout_offer
    set -l typed (__git_fanout_typed)
    set -e typed[1]
    set -l current (commandline --cut-at-cursor --current-token)
    for offer in (git-fanout completion words -- $typed "$current" 2>/dev/null)
        if test "$offer" = :files
            __fish_complete_path "$current"
        else
            printf '%s\n' $offer
        end
    end
end

complete --command git-fanout --no-files --arguments '(__git_fanout_offer)'
complete --command git --condition '__git_fanout_typed >/dev/null' --no-files --arguments '(__git_fanout_offer)'
