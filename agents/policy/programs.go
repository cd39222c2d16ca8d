package policy

import (
	"maps"
	"strings"
	"sync"

	"fanout/agents/policy/scan"
)

// ruleFor returns the rule for a program, or nil.
func ruleFor(name string) rule {
	rulesOnce.Do(func() { rules = programs() })
	switch {
	case rules[name] != nil:
		return rules[name]
	case scan.Language(name) != "":
		return interpreter
	case isProjectTool(name):
		return projectTool
	}
	return nil
}

var (
	rulesOnce sync.Once
	rules     map[string]rule
)

// programs holds the everyday commands. An option is refused if it runs a
// program, follows links, or names files in a way that we cannot see.
func programs() map[string]rule {
	grep := accepting(`* -# -emABC= -f< --regexp= --file< --max-count= --context= --after-context= --before-context=
		--include= --exclude= --exclude-dir= --binary-files= --color? --colour?`, searches)
	all := map[string]rule{
		"env": env, "git": git, "find": find, "xargs": xargs, "sed": sed, "jq": jq, "yq": jq, "test": test, "[": test,
		"grep": grep, "egrep": grep, "fgrep": grep, "read": readLine, "unset": unset, "kill": kills, "trap": trap,
		"sh": shellScript, "bash": shellScript, "zsh": shellScript, "dash": shellScript, "source": source, ".": source, "deactivate": deactivate,
		"bun": bun, "rtk": rtk, "cross-env": env, "pip": pip, "pip3": pip, "gh": looks(forgeReads), "glab": looks(forgeReads), "tea": looks(forgeReads),

		"hostname": accepting("-sfI", none),
		"set":      accepting("-eux -o=", shellOptions),
		"date":     accepting("-uR -I? -d= --utc --date= --iso-8601?", dateFormat),
		"printf":   printf, "apply_patch": applyPatch,
		"printenv": accepting("", printenv),
		"curl":     accepting(curlOptions, fetchesLocally),
		"ss":       accepting("-tulnpaxH46", plainText),

		"ls":   accepting("* -I= --ignore= --color? --sort= --time-style=", listsNames),
		"tree": accepting("* -LIP= -o> -lR! --fromfile!", listsNames),
		"du":   accepting("* -d= -L! --exclude= --files0-from!", listsNames),
		"df":   accepting("*", plainText),
		"head": accepting("* -# -nc= --lines= --bytes=", reads),
		"tail": accepting("* -# -nc= --lines= --bytes=", reads),
		"wc":   accepting("* --files0-from!", reads),
		"nl":   accepting("* -bnswv=", reads),
		"cut":  accepting("* -bcdf= --delimiter= --fields=", reads),
		"file": accepting("* -fC! --files-from! --compile!", reads),
		"stat": accepting("* -c= --format= --printf=", reads),
		"sort": accepting("* -kt= -oT> --output> --key= --field-separator= --compress-program! --files0-from!", reads),
		"uniq": accepting("* -fsw=", inputThenOutput),
		"xxd":  accepting("* -lscg=", inputThenOutput),
		"diff": accepting("* -UxI= -X< --unified? --exclude= --label= --color?", readsTrees),
		"awk":  accepting("-Fv=", awk),
		"fd":   accepting("* -etdE= -xXL! --exec! --exec-batch! --follow!", searches),
		"rg": accepting(`* -egtTmABCMdjr= -f< -Lz! --regexp= --file< --glob= --iglob= --type= --type-not= --max-count= --context=
			--after-context= --before-context= --max-columns= --max-depth= --replace= --color= --sort= --pre! --hostname-bin! --follow! --search-zip!`, searches),

		"mkdir":    accepting("-pv -m= --parents", makesFolders),
		"mktemp":   accepting("-dqt --directory --suffix=", mktemp),
		"touch":    accepting("-acm -dt=", writes),
		"tee":      accepting("-a --append", outputs),
		"rm":       accepting("-fvrRd --force --recursive", removes),
		"rmdir":    accepting("-v", removes),
		"chmod":    accepting("-vR", chmod),
		"cp":       accepting("-afinprRuv --recursive", copies),
		"mv":       accepting("-finv", moves),
		"truncate": accepting("-c -s=", removes),
		"dos2unix": accepting("-kq", writes),
		"iconv":    accepting("-c -ft= -o>", reads),
		"ln":       accepting("-sfn", links),
	}
	maps.Copy(all, machineQueries())
	for _, group := range []struct {
		names string
		rule  rule
	}{
		{`echo true false : pwd whoami id uname arch nproc uptime free locale getconf sleep seq expr bc yes basename dirname tr
			which whereis type pgrep pidof pstree lsof netstat jobs wait disown exit return break continue sw_vers lsb_release
			lscpu lsblk lspci lsusb vm_stat groups tty clear cal uuidgen`, anything},
		{"command timeout nohup nice time stdbuf setsid exec gtimeout caffeinate xvfb-run corepack", wraps},
		{"Rscript julia lua luajit elixir", runsFile},
		{"cat tac rev comm cmp od hexdump strings realpath readlink md5sum md5 sha1sum sha256sum sha512sum shasum cksum zcat nm ldd", accepting("*", reads)},
		{"paste column fold expand join", accepting("* -dstw=", reads)},
		{"base64", accepting("-dD -w= --decode", reads)},
	} {
		for name := range strings.FieldsSeq(group.names) {
			all[name] = group.rule
		}
	}
	return all
}
