package policy

// programs holds the everyday commands. An option is left out if it runs a
// program, follows links, names files in a way that we cannot see, or never ends.
func programs() map[string]rule {
	const digest = "-bt --tag"
	grep := accepting(`-EFGPivwxcLlnoqsHhbaIrRzZ -# -emABC= -f< --regexp= --file< --max-count= --context= --after-context=
		--before-context= --include= --exclude= --exclude-dir= --binary-files= --color? --colour? --recursive --line-number
		--ignore-case --invert-match --word-regexp --count --files-with-matches --files-without-match --only-matching
		--quiet --extended-regexp --fixed-strings --perl-regexp --no-filename --with-filename --null --line-buffered`, searches)
	return map[string]rule{
		"echo": anything, "true": anything, "false": anything, ":": anything,
		"env": env, "timeout": timeout, "command": lookUp, "git": git, "find": find, "sed": sed, "test": test, "[": test,
		"grep": grep, "egrep": grep, "fgrep": grep,

		"pwd":      accepting("-LP", none),
		"whoami":   accepting("", none),
		"uname":    accepting("-amnrsv", none),
		"set":      accepting("-eux -o=", shellOptions),
		"exit":     accepting("", numbers),
		"sleep":    accepting("", numbers),
		"seq":      accepting("-w -s=", numbers),
		"date":     accepting("-uR -I?", dateFormat),
		"printf":   accepting("", printf),
		"basename": accepting("-a -s=", plainText),
		"dirname":  accepting("", plainText),
		"tr":       accepting("-cCds", plainText),
		"which":    accepting("-a", plainText),

		"ls":        accepting("-1aAbBcCdfFgGhiklmnopqrRsStuUvxX --all --almost-all --recursive --human-readable --color? --sort= --group-directories-first", reads),
		"tree":      accepting("-adfFhipsC -LIP= --dirsfirst --gitignore --noreport --prune", reads),
		"cat":       accepting("-AbeEnstTuv --number", reads),
		"head":      accepting("-qv -# -nc= --lines= --bytes=", reads),
		"tail":      accepting("-qvr -# -nc= --lines= --bytes=", reads),
		"wc":        accepting("-clmwL --lines --words --bytes --chars", reads),
		"nl":        accepting("-bnswv=", reads),
		"tac":       accepting("", reads),
		"cut":       accepting("-s -bcdf= --delimiter= --fields= --complement", reads),
		"paste":     accepting("-s -d=", reads),
		"column":    accepting("-t -s=", reads),
		"comm":      accepting("-123", reads),
		"cmp":       accepting("-ls", reads),
		"od":        accepting("-bcx -AtN=", reads),
		"file":      accepting("-bi --mime --mime-type", reads),
		"stat":      accepting("-f -c= --format=", reads),
		"du":        accepting("-achkms -d= --max-depth= --exclude=", reads),
		"realpath":  accepting("-ems", reads),
		"readlink":  accepting("-efmn", reads),
		"md5sum":    accepting(digest, reads),
		"sha1sum":   accepting(digest, reads),
		"sha256sum": accepting(digest, reads),
		"shasum":    accepting(digest+" -a=", reads),
		"sort":      accepting("-bdfghnMrsuVcz -kt= -o> --output> --key= --reverse --unique --numeric-sort", reads),
		"uniq":      accepting("-cdiu -fsw= --count", inputThenOutput),
		"diff":      accepting("-abBciNpqrsuwy -Ux= --unified? --brief --recursive --exclude= --color?", readsTrees),
		"awk":       accepting("-Fv=", awk),
		"jq":        accepting("-cejnrsCMRS --raw-output --compact-output --exit-status --slurp --sort-keys --tab", jq),
		"rg": accepting(`-FPSUHINabcilnopqsuvwx0 -egtTmABCMdjr= -f< --regexp= --file< --glob= --iglob= --type= --type-not= --max-count=
			--context= --after-context= --before-context= --max-columns= --max-depth= --replace= --color= --sort= --files --hidden
			--no-ignore --no-ignore-vcs --line-number --no-line-number --heading --no-heading --ignore-case --smart-case --count
			--case-sensitive --fixed-strings --word-regexp --invert-match --only-matching --files-with-matches --multiline --pcre2
			--files-without-match --count-matches --with-filename --no-filename --no-messages --column --vimgrep --json --stats`, searches),

		"mkdir": accepting("-pv --parents", makesFolders),
		"touch": accepting("-acm", writes),
		"tee":   accepting("-a --append", outputs),
		"rm":    accepting("-fv --force", writes),
		"rmdir": accepting("-v", writes),
		"chmod": accepting("-v", chmod),
		"cp":    accepting("-afnprRv --recursive", copies),
		"mv":    accepting("-fnv", moves),
	}
}
