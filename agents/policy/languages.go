package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// The programs here take a small language, of which we accept a part that only reads and prints.

// sedScript matches scripts that print, delete and substitute, without the
// commands and flags that run a program or touch another file.
var sedScript = sync.OnceValue(func() *regexp.Regexp {
	// Seds differ on a delimiter within brackets, so there may be none.
	pattern := func(delimiter string) string {
		member := `(?:\[:\w+:\]|[^][\n` + delimiter + `])`
		first := `(?:\[:\w+:\]|[^][^\n` + delimiter + `])`
		return `(?:\\.|\[(?:\^` + member + `|` + first + `)` + member + `*\]|[^[\\\n` + delimiter + `])*`
	}
	commands := []string{`[pdqnN=]`}
	for _, delimiter := range []string{`/`, `\|`, `#`, `,`, `:`, `@`} {
		commands = append(commands, `s`+delimiter+pattern(delimiter)+delimiter+`(?:\\.|[^\\\n`+delimiter+`])*`+delimiter+`[gpiI\d]*`)
	}
	address := `(?:\d+|\$|/` + pattern(`/`) + `/)`
	command := `(?:` + address + `(?:,(?:` + address + `|\+\d+))?)? *!?(?:` + strings.Join(commands, "|") + `)`
	return regexp.MustCompile(`^\s*` + command + `(?: *[;\n]\s*` + command + `)*[;\s]*$`)
})

func sed(j *judge, name string, args []string) error {
	// -i takes its suffix in a way of its own: attached, or on BSD as an empty word.
	inPlace := regexp.MustCompile(`^(-[nErs]*i|--in-place)(\.\w+)?$`)
	use := j.read
	if i := slices.IndexFunc(args, inPlace.MatchString); i >= 0 {
		rest := args[i+1:]
		if len(rest) > 0 && rest[0] == "" {
			rest = rest[1:]
		}
		args, use = slices.Concat(args[:i], rest), j.write
	}
	return accepting("-nErsuz -e= --quiet --regexp-extended", func(_ *judge, u usage) error {
		scripts, files := u.options["-e"], u.operands
		if scripts == nil && len(files) > 0 {
			scripts, files = files[:1], files[1:]
		}
		for _, script := range scripts {
			if strings.Contains(script, unknown) || !sedScript().MatchString(script) {
				return beyondPrinting(name, script)
			}
		}
		return each(files, use)
	})(j, name, args)
}

func beyondPrinting(name, program string) error {
	return fmt.Errorf("the %s program %s may run a command, or reach other files or the environment", name, show(program))
}

// filter judges a program followed by its input files, given what such a program must not hold.
func filter(j *judge, u usage, forbidden string) error {
	if len(u.operands) == 0 {
		return unfamiliar(u.name, nil)
	}
	if regexp.MustCompile(forbidden + "|" + unknown).MatchString(u.operands[0]) {
		return beyondPrinting(u.name, u.operands[0])
	}
	return each(u.operands[1:], j.read)
}

// awk's only ways out are these words, a pipe, and ">" after a print.
func awk(j *judge, u usage) error {
	return filter(j, u, `(?s)system|getline|extension|ENVIRON|ARG[CV]|SYMTAB|[@|]|\\\n|print.*>`)
}

func jq(j *judge, u usage) error {
	return filter(j, u, `\b(env|ENV|import|include|modulemeta)\b`)
}

// printf is a shell builtin: %n sets a variable, and zsh evaluates what %d is given.
func printf(_ *judge, u usage) error {
	if len(u.operands) == 0 || strings.Contains(u.operands[0], unknown) {
		return unfamiliar(u.name, u.operands)
	}
	rest := regexp.MustCompile(`%%|%-?[\d.]*s`).ReplaceAllString(u.operands[0], "")
	onlyNumbers := every(u.operands[1:], isNumber) && !strings.Contains(regexp.MustCompile(`%[-\d.]*[dfx]`).ReplaceAllString(rest, ""), "%")
	return provided(!strings.Contains(rest, "%") || onlyNumbers, u)
}

// test takes every operand for a path, since it may be one.
func test(j *judge, name string, args []string) error {
	operators := strings.Fields("-e -f -d -s -r -w -x -L -h -n -z -a -o")
	return each(args, func(arg string) error {
		if slices.Contains(operators, arg) {
			return nil
		}
		if strings.HasPrefix(arg, "-") {
			return unfamiliar(name, args)
		}
		return j.read(arg)
	})
}

func find(j *judge, name string, args []string) error {
	var (
		bare     = strings.Fields("( ) ! -not -a -and -o -or -print -print0 -prune -empty -ls -quit -depth -executable -xdev")
		withText = strings.Fields("-name -iname -path -ipath -wholename -regex -iregex -type -maxdepth -mindepth -size -mtime -mmin -perm -printf")
	)
	if strings.Contains(strings.Join(args, ""), unknown) {
		return notYetKnown(name)
	}
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains(bare, arg):
		case slices.Contains(withText, arg):
			i++
		case strings.HasPrefix(arg, "-") && arg != "-newer":
			return j.option(name, arg, 0, "")
		default:
			if err := j.read(arg); err != nil {
				return err
			}
		}
	}
	return j.read(".")
}
