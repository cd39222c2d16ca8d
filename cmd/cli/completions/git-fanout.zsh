#compdef git-fanout
#description run coding agents on tasks in parallel

# Zsh's completion for git calls a function of this name, with "fanout" as the first word.
_git-fanout() {
	local -a offers
	offers=(${(f)"$(git-fanout completion words -- "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"})
	local -a described=(${${offers:#:files}/$'\t'/:})
	local found=1
	_describe 'git fanout' described && found=0
	if ((${offers[(Ie):files]})); then
		compset -P '-*='
		_files && found=0
	fi
	return found
}

if [[ $zsh_eval_context[-1] == loadautofunc ]]; then
	_git-fanout "$@"
else
	compdef _git-fanout git-fanout
fi
