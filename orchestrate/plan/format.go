package plan

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"fanout/internal/settings/document"
)

type format int

const (
	unknown format = iota
	tomlFormat
	jsonFormat
	markdownFormat
	// yamlFormat is known only to be refused: its lists would pass for Markdown.
	yamlFormat
)

func formatOf(name string) format {
	switch strings.ToLower(filepath.Ext(name)) {
	case ".toml":
		return tomlFormat
	case ".json":
		return jsonFormat
	case ".md", ".markdown":
		return markdownFormat
	case ".yaml", ".yml":
		return yamlFormat
	}
	return unknown
}

// sniff goes by the first line that only one format would hold. It does not try
// the parsers in turn, or broken TOML with a list in a prompt would run as Markdown.
func sniff(source string) format {
	var (
		tomlLine = regexp.MustCompile(`(?i)^(\[\[\s*\w|\[\s*(tasks?|agents\b.*)\s*\]\s*(#|$)|["'\w.-]+\s*=\s*(["'\[{]|\S*\s*(#|$)))`)
		jsonLine = regexp.MustCompile(`^(\{|\[\s*(["{\[]|\]?$)|"\w+"\s*:)`)
		yamlLine = regexp.MustCompile(`^(- +)?(id|prompt|run): `)
		listItem = regexp.MustCompile(`^([-*+]|\d+[.)])\s`)
	)
	fenced, previous := false, ""
	for line := range strings.Lines(blankFrontMatter(source)) {
		switch line = strings.TrimSpace(line); {
		case strings.HasPrefix(line, "```"), strings.HasPrefix(line, "~~~"):
			fenced = !fenced
		case fenced, line == "", line[0] == '#':
			continue
		case tomlLine.MatchString(line):
			return tomlFormat
		case jsonLine.MatchString(line):
			return jsonFormat
		case (previous == "tasks:" || previous == "task:") && yamlLine.MatchString(line):
			return yamlFormat
		case listItem.MatchString(line):
			return markdownFormat
		}
		previous = line
	}
	return markdownFormat
}

// parse fills an empty plan from the text of one file.
func (p *Plan) parse(name, source string) error {
	if strings.TrimSpace(source) == "" {
		return errors.New("no tasks: the plan is empty")
	}
	kind := formatOf(name)
	if kind == unknown {
		kind = sniff(source)
	}
	var root any
	var err error
	switch kind {
	case tomlFormat:
		root, err = document.ParseTOML(name, source)
	case jsonFormat:
		root, err = document.ParseJSON(name, source)
	case yamlFormat:
		err = errors.New("a plan is TOML, JSON or Markdown, not YAML")
	default:
		return p.parseMarkdown(name, source)
	}
	if err != nil {
		return err
	}
	return p.decode(document.Place{File: name}, root)
}
