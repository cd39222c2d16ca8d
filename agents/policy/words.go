package policy

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// In a word, these stand for text that is known only when the command runs.
// Both are Unicode noncharacters, and a command that holds one is not allowed.
const (
	unknown = "\ufdd0"
	// unknownWords may also split into several words, any of them an option.
	unknownWords = unknown + "\ufdd1"
)

func unknownShown(s string) string {
	return strings.NewReplacer(unknownWords, "…", unknown, "…").Replace(s)
}

// variable returns the value of a variable that is no secret.
func (j *judge) variable(name string) (string, bool) {
	switch name {
	case "PWD":
		return j.dir, true
	case "HOME":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "?", "PATH", "SHELL", "USER", "FANOUT_TASK", "FANOUT_RUN", "FANOUT_SLOT", "FANOUT_PORT":
		return unknown, true
	}
	value, ok := j.variables[name]
	return value, ok
}

// parts judges what the shell itself does to make a word.
func (j *judge) parts(parts []syntax.WordPart) error {
	return each(parts, func(part syntax.WordPart) error {
		switch part := part.(type) {
		case *syntax.Lit:
			return nil
		case *syntax.SglQuoted:
			if !part.Dollar {
				return nil
			}
		case *syntax.DblQuoted:
			if !part.Dollar {
				return j.parts(part.Parts)
			}
		case *syntax.ParamExp:
			name := strings.Trim(j.written(part), "${}")
			if _, known := j.variable(name); known && part.Param != nil && part.Param.Value == name {
				return nil
			}
			return fmt.Errorf("the value of %s is not known, and may be a secret", show(j.written(part)))
		case *syntax.CmdSubst:
			if _, literal := quotedText(part); literal {
				return nil
			} else if !part.Backquotes && !part.TempFile && !part.ReplyVar {
				return j.subshell(part.Stmts)
			}
		}
		return j.unsure(part)
	})
}

// quotedText sees through $(cat <<'EOF' ... EOF), which is how agents quote a long message.
func quotedText(subst *syntax.CmdSubst) (string, bool) {
	if subst.Backquotes || len(subst.Stmts) != 1 || len(subst.Stmts[0].Redirs) != 1 {
		return "", false
	}
	call, ok := subst.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(call.Args) != 1 || call.Args[0].Lit() != "cat" {
		return "", false
	}
	redirect := subst.Stmts[0].Redirs[0]
	if redirect.Op != syntax.Hdoc || redirect.N != nil || redirect.Hdoc == nil || redirect.Hdoc.Lit() == "" {
		return "", false
	}
	// Under a bare delimiter, the shell would still act on backslashes.
	body := redirect.Hdoc.Lit()
	_, quoted := redirect.Word.Parts[0].(*syntax.SglQuoted)
	return body, quoted || !strings.Contains(body, `\`)
}

// words judges words, and expands them as the shell will: quotes, braces, "~" and globs.
func (j *judge) words(words ...*syntax.Word) ([]string, error) {
	var all []string
	for _, word := range words {
		if err := j.parts(word.Parts); err != nil {
			return nil, err
		}
		if first, ok := word.Parts[0].(*syntax.Lit); ok && first.Value[0] == '~' && !strings.HasPrefix(first.Value+"/", "~/") {
			return nil, fmt.Errorf("%s is outside the worktree", show(j.written(word)))
		}
		fields, err := j.expand(word, nil)
		if err == nil && mayGlob(word) {
			if err = each(fields, j.glob); err == nil {
				fields, err = j.expand(word, j.readDir)
			}
		}
		if err != nil {
			return nil, err
		}
		all = append(all, fields...)
	}
	return all, nil
}

// expand matches globs only if it is given a way to read folders.
func (j *judge) expand(word *syntax.Word, readDir func(string) ([]fs.DirEntry, error)) ([]string, error) {
	config := &expand.Config{
		ReadDir2: readDir,
		Env:      expand.FuncEnviron(func(name string) string { value, _ := j.variable(name); return value }),
		CmdSubst: func(w io.Writer, subst *syntax.CmdSubst) error {
			output, literal := quotedText(subst)
			if !literal {
				output = unknown
			}
			_, err := io.WriteString(w, output)
			return err
		},
	}
	var fields []string
	for field, err := range expand.FieldsSeq(config, word) {
		if err != nil {
			return nil, j.unsure(word)
		}
		if err := j.step(); err != nil {
			return nil, err
		}
		if slices.ContainsFunc(word.Parts, splits) {
			field = strings.ReplaceAll(field, unknown, unknownWords)
		}
		fields = append(fields, field)
	}
	return fields, j.step()
}

func (j *judge) readDir(dir string) ([]fs.DirEntry, error) {
	if err := j.step(); err != nil {
		return nil, err
	}
	if dir == j.dir && !isDir(dir) {
		return nil, nil // It may be imaginary, or made by the same command.
	}
	return os.ReadDir(dir)
}

// splits reports whether a part is an expansion outside quotes.
func splits(part syntax.WordPart) bool {
	switch part.(type) {
	case *syntax.ParamExp, *syntax.CmdSubst:
		return true
	}
	return false
}

const wildcards = "*?["

func mayGlob(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return splits(part) || ok && strings.ContainsAny(literal.Value, wildcards)
	})
}

// glob judges a pattern by what it could match, whatever is there now.
func (j *judge) glob(pattern string) error {
	first := strings.IndexAny(pattern, wildcards)
	if first < 0 || pattern == "[" {
		return nil
	}
	for part := range strings.SplitSeq(strings.ToLower(pattern), "/") {
		end := strings.IndexAny(part, wildcards)
		if end > 0 && part[0] == '.' && slices.ContainsFunc(append([]string{"..", ".git"}, guarded...), func(name string) bool {
			return strings.HasPrefix(name, part[:end])
		}) {
			return fmt.Errorf("%s may match the folder above, git's own files or an agent's settings", show(pattern))
		}
	}
	if folder := pattern[:strings.LastIndexByte(pattern[:first], '/')+1]; folder != "" {
		return j.read(folder)
	}
	return nil
}
