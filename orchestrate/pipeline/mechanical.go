package pipeline

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"

	"fanout/internal/proc"
)

// pattern compiles a gate's pattern, in which ^ and $ match at each line, as in grep.
func pattern(source string) (*regexp.Regexp, error) {
	if _, err := regexp.Compile(source); err != nil {
		return nil, err
	}
	return regexp.Compile("(?m)" + source)
}

// filter does a gate's step. What it keeps goes on unchanged.
func (s *ReadyStep) filter(ctx context.Context, shell proc.Shell) (Outcome, error) {
	input, err := s.Input()
	if err != nil {
		return Outcome{}, err
	}
	kept, err := s.keeps(ctx, shell, input)
	switch {
	case err != nil || !kept:
		return Outcome{Skipped: true}, err
	case len(s.inputs) == 1:
		return Outcome{Hash: s.inputs[0].hash}, nil
	}
	hash, err := create(s.Output(), s.concat)
	return Outcome{Hash: hash}, err
}

func (s *ReadyStep) keeps(ctx context.Context, shell proc.Shell, input string) (bool, error) {
	if s.Command != "" {
		// As with grep and test, 1 is no, and any other failure is a fault.
		err := s.run(ctx, shell)
		if exit, ok := errors.AsType[*exec.ExitError](err); err == nil || ok && exit.ExitCode() == 1 {
			return err == nil, os.Remove(s.partial())
		}
		return false, err
	}
	content, err := os.ReadFile(input)
	switch {
	case err != nil:
		return false, err
	case s.Keep.Contains != "":
		return bytes.Contains(content, []byte(s.Keep.Contains)), nil
	case s.Keep.Matches != "":
		matches, err := pattern(s.Keep.Matches)
		return err == nil && matches.Match(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))), err
	}
	var value any
	if err := json.Unmarshal(unfenced(content), &value); err != nil {
		return false, fmt.Errorf("the gate reads the field %s, and the item is not JSON", s.Keep.Field)
	}
	for name := range strings.SplitSeq(strings.TrimPrefix(s.Keep.Field, "."), ".") {
		object, _ := value.(map[string]any)
		list, _ := value.([]any)
		value = object[name]
		if index, err := strconv.Atoi(name); err == nil && index >= 0 && index < len(list) {
			value = list[index]
		}
	}
	return value != nil && plainJSON(value) == s.Keep.Equals, nil
}

// unfenced is text without the Markdown fence that a model may have put around it.
func unfenced(content []byte) []byte {
	content = bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	if _, inside, ok := bytes.Cut(content, []byte("\n")); ok && bytes.HasPrefix(content, []byte("```")) && bytes.HasSuffix(inside, []byte("```")) {
		return bytes.TrimSuffix(inside, []byte("```"))
	}
	return content
}

// union writes a terminal's result.
func (s *ReadyStep) union(out io.Writer) error {
	buffered := bufio.NewWriter(out)
	write := map[string]func(io.Writer) error{Concat: s.concat, UniqueLines: s.uniqueLines, JSONArray: s.jsonArray}[s.Strategy]
	if write == nil {
		return fmt.Errorf("the strategy %s needs an agent", s.Strategy)
	}
	return errors.Join(write(buffered), buffered.Flush())
}

// concat joins the inputs byte for byte, but ends an agent's last line.
func (s *ReadyStep) concat(out io.Writer) error {
	for _, input := range s.inputs {
		if !input.byAgent {
			if err := copyFrom(out, input.path); err != nil {
				return err
			}
			continue
		}
		content, err := os.ReadFile(input.path)
		if len(content) > 0 && content[len(content)-1] != '\n' {
			content = append(content, '\n')
		}
		if err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *ReadyStep) uniqueLines(out io.Writer) error {
	seen := map[[sha256.Size]byte]bool{}
	for _, input := range s.inputs {
		file, err := os.Open(input.path)
		if err != nil {
			return err
		}
		lines := bufio.NewScanner(file)
		for lines.Buffer(nil, math.MaxInt); lines.Scan(); {
			if sum := sha256.Sum256(lines.Bytes()); !seen[sum] {
				seen[sum] = true
				_, _ = fmt.Fprintf(out, "%s\n", lines.Bytes())
			}
		}
		if err := errors.Join(lines.Err(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

// jsonArray makes an element of each JSON value in the inputs, and a string of an input that is not JSON.
func (s *ReadyStep) jsonArray(out io.Writer) error {
	_, _ = io.WriteString(out, "[")
	separator := "\n  "
	for _, input := range s.inputs {
		content, err := os.ReadFile(input.path)
		if err != nil {
			return err
		}
		for _, element := range elements(content) {
			_, _ = fmt.Fprintf(out, "%s%s", separator, element)
			separator = ",\n  "
		}
	}
	_, err := io.WriteString(out, "\n]\n")
	return err
}

func elements(content []byte) (values []json.RawMessage) {
	for decoder := json.NewDecoder(bytes.NewReader(unfenced(content))); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values
		} else if err != nil {
			text, _ := json.Marshal(strings.TrimRight(string(content), "\r\n"))
			return []json.RawMessage{text}
		}
		values = append(values, value)
	}
}
