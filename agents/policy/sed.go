package policy

import (
	"regexp"
	"slices"
	"strings"
)

// -i takes its suffix in a way of its own: attached, or on BSD as an empty word.
var inPlace = regexp.MustCompile(`^(-[nErsz]*i|--in-place)(=?\.\w+)?$`)

func sed(j *judge, name string, args []string) error {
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
		script := strings.Join(scripts, "\n")
		read, ok := sedReads(script)
		if !ok || strings.Contains(script, unknown) {
			return beyondPrinting(name, script)
		}
		if err := each(read, j.read); err != nil {
			return err
		}
		return each(files, use)
	})(j, name, args)
}

var (
	// sedPlain matches line numbers, punctuation, and the commands that take nothing, a label, or text to the end of the line.
	sedPlain = regexp.MustCompile(`^(?:[\s\d$,~+!;{}I=dDgGhHlnNpPqQxz]+|[:btT] *\w*|[aic#](?s:\\.|[^\\\n])*\\?)`)
	sedRead  = regexp.MustCompile(`^r *(.+)`)
	sedFlags = regexp.MustCompile(`^[gpiImM\d]*`)
	// sedBrackets matches a list of characters such as [^/] or [[:space:]].
	sedBrackets = regexp.MustCompile(`^\[\^?\]?(?:\[:\w+:\]|[^]\n])*\]`)
)

// sedReads returns the files that a script reads, and false if it may run a program or write another file.
func sedReads(script string) (files []string, ok bool) {
	for ok = true; script != "" && ok; {
		switch plain, read := sedPlain.FindString(script), sedRead.FindStringSubmatch(script); {
		case plain != "":
			script = script[len(plain):]
		case read != nil:
			files, script = append(files, read[1]), script[len(read[0]):]
		case script[0] == '/':
			script, ok = pastDelimiter(script[1:], '/', true)
		case len(script) > 1 && (script[0] == 's' || script[0] == 'y'):
			delimiter := script[1]
			if script, ok = pastDelimiter(script[2:], delimiter, script[0] == 's'); ok {
				script, ok = pastDelimiter(script, delimiter, false)
			}
			script = script[len(sedFlags.FindString(script)):]
		default:
			ok = false
		}
	}
	return files, ok
}

// pastDelimiter skips a pattern or a replacement. Seds differ on a delimiter within a pattern's brackets, so there may be none.
func pastDelimiter(text string, delimiter byte, pattern bool) (string, bool) {
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == delimiter:
			return text[i+1:], true
		case text[i] == '\\':
			i++
		case text[i] == '[' && pattern:
			brackets := sedBrackets.FindString(text[i:])
			if brackets == "" || strings.IndexByte(brackets, delimiter) >= 0 {
				return "", false
			}
			i += len(brackets) - 1
		}
	}
	return "", false
}
