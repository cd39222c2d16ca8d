# Completes git-fanout and, through git's own completion, git fanout.

# __git_fanout_offer WORD... completes the last of the words that follow "fanout".
__git_fanout_offer() {
	local line current=${*: -1}
	COMPREPLY=()
	while IFS= read -r line; do
		line=${line%%$'\t'*}
		if [[ $line == :files ]]; then
			compopt -o default +o nospace 2>/dev/null
		elif [[ $current == -*=* && $COMP_WORDBREAKS == *=* ]]; then
			COMPREPLY+=("${line#*=} ")
		else
			COMPREPLY+=("$line ")
		fi
	done < <(git-fanout completion words -- "$@" 2>/dev/null)
}

# Git's completion calls this one, with its own account of the line.
_git_fanout() {
	local first=$((${__git_cmd_idx:-1} + 1))
	__git_fanout_offer "${words[@]:first:cword-first}" "$cur"
}

__git_fanout_main() {
	local line=${COMP_LINE:0:COMP_POINT} typed
	read -ra typed <<<"$line"
	[[ $line == *[[:space:]] ]] && typed+=("")
	__git_fanout_offer "${typed[@]:1}"
}

complete -o nospace -F __git_fanout_main git-fanout
