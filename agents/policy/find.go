package policy

import (
	"cmp"
	"slices"
	"strings"

	"fanout/agents/policy/scan"
)

const (
	findFlags = `( ) ! -not -a -and -o -or -print -print0 -prune -empty -ls -quit -depth -executable -readable -writable -xdev -mount
		-true -false -daystart`
	findNames = "-name -iname -path -ipath -wholename -iwholename -regex -iregex"
	findTests = "-type -maxdepth -mindepth -size -mtime -mmin -atime -amin -ctime -cmin -perm -printf -newermt -regextype -user -links -lname"
)

// findRoots returns the folders that find searches, which come before its expression.
func findRoots(args []string) []string {
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!" })
	if end < 0 {
		end = len(args)
	}
	if end == 0 {
		return []string{"."}
	}
	return args[:end]
}

// found stands for what find prints.
func (j *judge) found(args []string) string {
	roots := findRoots(args)
	has := func(options string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return scan.Among(options, arg) })
	}
	if has("-printf -ls -exec") {
		return unknown
	} else if len(roots) == 1 && !has(findNames+" -empty") {
		return roots[0] + "/" + everyFile
	}
	return j.below(roots)
}

func find(j *judge, name string, args []string) error {
	if strings.Contains(strings.Join(args, ""), unknown) {
		return notYetKnown(name)
	}
	err := each(findRoots(args), j.browse)
	for i := 0; i < len(args) && err == nil; i++ {
		switch arg := args[i]; {
		case scan.Among(findFlags, arg):
		case scan.Among(findNames, arg), scan.Among(findTests, arg):
			i++
		case arg == "-delete":
			err = j.remove("find -delete", j.found(args[:i]))
		case arg == "-exec":
			end := i + slices.IndexFunc(slices.Concat(args[i:], []string{";"}), func(word string) bool { return word == ";" || word == "+" })
			tests := args[:slices.Index(args, "-exec")]
			err = j.command(nil, replaced(args[i+1:end], "{}", j.found(tests)))
			i = end
		case strings.HasPrefix(arg, "-") && arg != "-newer":
			err = j.option(name, arg, 0, "")
		default:
			err = j.browse(arg)
		}
	}
	return err
}

func replaced(words []string, old, with string) []string {
	words = slices.Clone(words)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], old, with)
	}
	return words
}

// xargs judges its command with what the command before it prints.
func xargs(j *judge, name string, args []string) error {
	command := scan.AfterOptions(args, "-I -n -P -L -d -s")
	items, marker := strings.ReplaceAll(j.input, unknown, unknownWords), ""
	for i, option := range args[:len(args)-len(command)] {
		if option == "-I" && len(command) > 0 {
			marker = args[i+1]
		} else if strings.HasPrefix(option, "-I") || option == "-i" {
			marker = cmp.Or(option[2:], "{}")
		} else if hasOption(option, "a") || strings.HasPrefix(option, "--a") || strings.HasPrefix(option, "--rep") {
			return unfamiliar(name, args)
		}
	}
	switch {
	case len(command) == 0:
		return nil
	case marker == "":
		return j.command(nil, slices.Concat(command, strings.Fields(items)))
	}
	return each(strings.Split(items, "\n"), func(item string) error { return j.command(nil, replaced(command, marker, item)) })
}
