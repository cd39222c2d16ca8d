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

// parts judges what the shell itself does to make a word, and returns what each substitution in it prints.
func (j *judge) parts(node syntax.Node) (printed map[*syntax.CmdSubst]string, err error) {
	printed = map[*syntax.CmdSubst]string{}
	syntax.Walk(node, func(node syntax.Node) bool {
		if err != nil {
			return false
		}
		switch part := node.(type) {
		case *syntax.ParamExp:
			err = j.parameter(part)
		case *syntax.CmdSubst:
			if document := quotedText(part); document != nil {
				printed[part], err = j.document(document)
			} else if printed[part], err = j.subshell(part.Stmts); part.TempFile || part.ReplyVar {
				err = j.unsure(part)
			}
			return false
		case *syntax.ProcSubst:
			_, err = j.subshell(part.Stmts)
			return false
		case *syntax.ExtGlob:
			err = j.unsure(part)
		}
		return true
	})
	return printed, err
}

// quotedText sees through $(cat <<'EOF' ... EOF), which is how agents quote a long message, in a report too.
func quotedText(subst *syntax.CmdSubst) *syntax.Redirect {
	if len(subst.Stmts) != 1 || len(subst.Stmts[0].Redirs) != 1 {
		return nil
	}
	call, ok := subst.Stmts[0].Cmd.(*syntax.CallExpr)
	redirect := subst.Stmts[0].Redirs[0]
	if !ok || len(call.Assigns) > 0 || len(call.Args) != 1 || call.Args[0].Lit() != "cat" || redirect.Op != syntax.Hdoc || redirect.N != nil {
		return nil
	}
	return redirect
}

// expansion is how the shell would expand a word that has been judged.
type expansion struct {
	expand.Config
	// unsure says that a value which is not known was used, though an operator may have cut it out of the result.
	unsure bool
}

func (j *judge) expansion(word *syntax.Word) (*expansion, error) {
	printed, err := j.parts(word)
	e := &expansion{}
	e.Env = expand.FuncEnviron(func(name string) string {
		value := j.variable(name)
		e.unsure = e.unsure || strings.Contains(value, unknown)
		return value
	})
	e.CmdSubst = func(w io.Writer, subst *syntax.CmdSubst) error {
		_, err := io.WriteString(w, printed[subst])
		return err
	}
	e.ProcSubst = func(*syntax.ProcSubst) (string, error) { return os.DevNull, nil }
	return e, err
}

func (e *expansion) mark(text string) string {
	if e.unsure && !strings.Contains(text, unknown) {
		return text + unknown
	}
	return text
}

// value judges and expands a word that is not split, such as an assignment's.
func (j *judge) value(word *syntax.Word) (string, error) { return j.whole(word, expand.Literal) }

// document judges and expands a here-document.
func (j *judge) document(r *syntax.Redirect) (string, error) {
	if quoted := r.Word.Lit() == "" || strings.Contains(r.Word.Lit(), `\`); quoted && r.Hdoc != nil {
		return r.Hdoc.Lit(), nil
	}
	return j.whole(r.Hdoc, expand.Document)
}

func (j *judge) whole(word *syntax.Word, by func(*expand.Config, *syntax.Word) (string, error)) (string, error) {
	const maxLength = 1 << 20
	if word == nil {
		return "", nil
	}
	e, err := j.expansion(word)
	if err != nil {
		return "", err
	}
	text, err := by(&e.Config, word)
	if err != nil || len(text) > maxLength {
		return "", j.unsure(word)
	}
	return e.mark(text), nil
}

// words judges words, and expands them as the shell will: quotes, braces, "~" and globs.
func (j *judge) words(words ...*syntax.Word) ([]string, error) {
	var all []string
	for _, word := range words {
		e, err := j.expansion(word)
		if err != nil {
			return nil, err
		}
		if first, ok := word.Parts[0].(*syntax.Lit); ok && first.Value[0] == '~' && !strings.HasPrefix(first.Value+"/", "~/") {
			return nil, fmt.Errorf("%s is outside the worktree", show(j.written(word)))
		}
		fields, err := j.expand(word, e)
		if err == nil && mayGlob(word) {
			if err = each(fields, j.glob); err == nil {
				e.ReadDir2 = j.readDir
				fields, err = j.expand(word, e)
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
func (j *judge) expand(word *syntax.Word, e *expansion) ([]string, error) {
	var fields []string
	for field, err := range expand.FieldsSeq(&e.Config, word) {
		if err != nil {
			return nil, j.unsure(word)
		}
		if err := j.step(); err != nil {
			return nil, err
		}
		if field = e.mark(field); slices.ContainsFunc(word.Parts, splits) {
			field = strings.ReplaceAll(field, unknown, unknownWords)
		}
		fields = append(fields, field)
	}
	if len(fields) == 0 && e.unsure {
		fields = []string{unknownWords}
	}
	return fields, j.step()
}

func (j *judge) readDir(dir string) ([]fs.DirEntry, error) {
	if err := j.step(); err != nil {
		return nil, err
	}
	if !isDir(dir) && within(j.dir, dir) {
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
