package scan

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxText bounds what a line can build by assigning a variable to itself.
const maxText = 1 << 20

var escaped = regexp.MustCompile(`\\(.)`)

// words expands words as far as the line itself tells. A loop's variable stands for all its values at once.
func (s *scanner) words(words []*syntax.Word) (all []string) {
	for _, word := range words {
		parts := word.Parts
		quotes, quoted := parts[0].(*syntax.DblQuoted)
		if quoted && len(parts) == 1 {
			parts = quotes.Parts
		}
		values := s.values(parts)
		switch {
		case len(all) > maxWords:
			return all
		case values == nil:
			all = append(all, s.text(word))
		case quoted:
			all = append(all, values...)
		default:
			all = append(all, strings.Fields(strings.Join(values, " "))...)
		}
	}
	return all
}

// values returns those of a word that is just one variable, if the line has set it.
func (s *scanner) values(parts []syntax.WordPart) []string {
	if len(parts) == 1 {
		if variable, ok := parts[0].(*syntax.ParamExp); ok && variable.Param != nil {
			return s.variables[variable.Param.Value]
		}
	}
	return nil
}

func (s *scanner) text(word *syntax.Word) string {
	return s.join(word.Parts, func(bare string) string { return escaped.ReplaceAllString(bare, "$1") })
}

// document is the text of a here-document.
func (s *scanner) document(word *syntax.Word) string {
	return s.join(word.Parts, func(bare string) string { return bare })
}

var inQuotes = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")

func (s *scanner) join(parts []syntax.WordPart, unescape func(string) string) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(part.Value))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(s.join(part.Parts, inQuotes.Replace))
		case *syntax.ParamExp:
			text.WriteString(s.variable(part))
		case *syntax.CmdSubst:
			text.WriteString(s.printed(part))
		case *syntax.ProcSubst:
			text.WriteString(s.substitute(part))
		default:
			text.WriteString("$_")
		}
		if text.Len() > maxText {
			return text.String()[:maxText]
		}
	}
	return text.String()
}

func (s *scanner) variable(part *syntax.ParamExp) string {
	switch {
	case part.Param == nil:
		return "$_"
	case len(s.variables[part.Param.Value]) > 0:
		return s.variables[part.Param.Value][0]
	case part.Exp != nil && part.Exp.Word != nil && part.Exp.Op == syntax.DefaultUnsetOrNull:
		return s.text(part.Exp.Word)
	}
	return "$" + part.Param.Value
}

// printed is what a substitution gives, if it only echoes, looks a program up, or quotes a here-document.
func (s *scanner) printed(subst *syntax.CmdSubst) string {
	if len(subst.Stmts) != 1 {
		return "$_"
	}
	call, ok := subst.Stmts[0].Cmd.(*syntax.CallExpr)
	if !ok || len(call.Args) == 0 {
		return "$_"
	}
	switch name := call.Args[0].Lit(); {
	case name == "cat" && len(call.Args) == 1:
		input, _ := s.redirected(subst.Stmts[0], "$_")
		return input
	case name == "echo":
		return strings.Join(s.words(call.Args[1:]), " ")
	case slices.Contains([]string{"which", "command"}, name):
		return s.text(call.Args[len(call.Args)-1])
	}
	return "$_"
}

func (s *scanner) elements(array *syntax.ArrayExpr) (values []string) {
	for _, element := range array.Elems {
		if element.Value != nil {
			values = append(values, s.text(element.Value))
		}
	}
	return values
}

func (s *scanner) assignments(call *syntax.CallExpr) (all []string) {
	for _, assign := range call.Assigns {
		if assign.Name != nil && assign.Value != nil {
			all = append(all, assign.Name.Value+"="+s.text(assign.Value))
		}
	}
	return all
}

// Operands drops the options from arguments. Those that are named in valued, with spaces between, take the next word along.
func Operands(args []string, valued string) (operands []string) {
	for args = AfterOptions(args, valued); len(args) > 0; args = AfterOptions(args[1:], valued) {
		operands = append(operands, args[0])
	}
	return operands
}

// AfterOptions returns the arguments from the first operand on.
func AfterOptions(args []string, valued string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if Among(valued, args[0]) && len(args) > 1 {
			args = args[1:]
		}
		args = args[1:]
	}
	return args
}

// Among reports whether a word is one of a list that has spaces between its words.
func Among(list, word string) bool {
	for each := range strings.FieldsSeq(list) {
		if each == word {
			return true
		}
	}
	return false
}
