package settings

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"fanout/internal/settings/document"
)

// word takes a value that becomes one argument of another program, and so must not read as an option.
func word(value any) (string, error) {
	s, err := document.String(value)
	s = strings.TrimSpace(s)
	if strings.HasPrefix(s, "-") {
		return "", fmt.Errorf("%q cannot start with a dash", s)
	}
	return s, err
}

// name takes a word whose letter case makes no difference.
func name(value any) (string, error) {
	s, err := word(value)
	return strings.ToLower(s), err
}

func between(low, high int) func(any) (int, error) {
	return func(value any) (int, error) { return document.Int(value, low, high) }
}

func oneOf[T ~string](choices ...T) func(any) (T, error) {
	return func(value any) (T, error) { return document.Choice(value, choices...) }
}

func dollars(value any) (float64, error) {
	amount, _ := value.(float64)
	if whole, ok := value.(int64); ok {
		amount = float64(whole)
	}
	if amount > 0 && !math.IsInf(amount, 0) {
		return amount, nil
	}
	return 0, document.Mismatch("a number of dollars above 0, such as 2.50", value)
}

func duration(value any) (Duration, error) {
	s := strings.ToLower(strings.ReplaceAll(fmt.Sprint(value), " ", ""))
	if parsed, err := time.ParseDuration(s); err == nil && parsed >= 0 {
		return Duration(parsed), nil
	}
	if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 {
		return 0, fmt.Errorf(`%[1]s needs a unit: write "%[1]ss" for seconds or "%[1]sm" for minutes`, s)
	}
	return 0, document.Mismatch(`a length of time such as "90s" or "1h30m"`, value)
}

func positiveDuration(value any) (Duration, error) {
	d, err := duration(value)
	if err == nil && d == 0 {
		err = errors.New(`must be longer than 0, such as "10m"`)
	}
	return d, err
}

func folder(value any) (string, error) {
	dir, err := document.String(value)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(dir) == "" {
		return "", errors.New("must name a folder")
	}
	return ExpandHome(dir)
}

// worktreeFolder spells .crystl apart from the default of the same name, which records of version 1 may hold.
func worktreeFolder(value any) (string, error) {
	dir, err := folder(value)
	if dir == ".crystl" {
		dir = "./.crystl"
	}
	return dir, err
}

// ExpandHome replaces a leading "~/" with the user's home folder.
func ExpandHome(file string) (string, error) {
	if file != "~" && !strings.HasPrefix(file, "~/") {
		return file, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("expand %q: %w", file, err)
	}
	return filepath.Join(home, file[1:]), nil
}

func commandPrefixes(value any) ([]string, error) {
	prefixes, err := document.Strings(value)
	for _, prefix := range prefixes {
		if strings.TrimSpace(prefix) == "*" {
			return nil, errors.New(`"*" names no command; to ask for nothing, use --approval all`)
		}
	}
	return prefixes, err
}

// Patterns takes patterns in gitignore syntax that stay inside the repository.
// A leading "./", with which git would match nothing, is read as the "/" that was meant.
func Patterns(value any) ([]string, error) {
	patterns, err := document.Strings(value)
	for i, pattern := range patterns {
		body := strings.TrimPrefix(pattern, "!")
		negation := pattern[:len(pattern)-len(body)]
		_, malformed := path.Match(body, "")
		switch {
		case slices.Contains(strings.Split(body, "/"), ".."), strings.HasPrefix(body, "~/"):
			return nil, fmt.Errorf("%q leaves the repository; patterns start from its top folder", pattern)
		case malformed != nil, body == "", body[0] == '#', strings.ContainsAny(body, "\r\n"):
			return nil, fmt.Errorf("%q is not a pattern in gitignore syntax", pattern)
		case body == ".", body == "./", body == "/":
			patterns[i] = negation + "*"
		case strings.HasPrefix(body, "./"):
			patterns[i] = negation + body[1:]
		}
	}
	return patterns, err
}

// contextText is bounded, since it goes into every brief and every save of its run's record.
func contextText(value any) (string, error) {
	s, err := document.String(value)
	if len(s) > 64<<10 {
		return "", errors.New("is larger than 64 KiB, the limit; put the text in a file of the repository, and name that")
	}
	return s, err
}
