package plan

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"fanout/internal/text"
	"fanout/refs"
)

const maxID = 64

// CheckID says why id cannot name a task. A valid id is safe as the last part
// of a branch name, as a file name and as an argument.
func CheckID(id string) error {
	var cause string
	switch {
	case id == "":
		cause = "it is empty"
	case len(id) > maxID:
		cause = "it is longer than 64 bytes"
	case strings.ContainsFunc(id, func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("-_.", r) }):
		cause = `use only ASCII letters, digits, "-", "_" and "."`
	case id[0] == '-', id[0] == '.':
		cause = `it cannot start with "-" or "."`
	case strings.Contains(id, ".."), strings.HasSuffix(id, "."), strings.HasSuffix(strings.ToLower(id), ".lock"):
		cause = `a branch name cannot hold "..", or end in "." or ".lock"`
	default:
		return nil
	}
	return fmt.Errorf("invalid id %q: %s", text.Line(id, maxID+8), cause)
}

func alphanumeric(r rune) bool {
	return r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// assignIDs checks the ids that were given and makes the rest. Ids that differ
// only in case count as the same, as they do on some file systems.
func (p *Plan) assignIDs(specs []refs.Spec, world World) error {
	held := func(id string) bool {
		exists, finished := world.Earlier(id)
		return exists && !finished
	}
	owners := map[string]*Task{}
	for i, spec := range specs {
		if spec.ID == "" {
			continue
		}
		task, folded := &p.Tasks[i], strings.ToLower(spec.ID)
		if first := owners[folded]; first != nil {
			return task.fault(fmt.Errorf("duplicate id %q: task %d of %s has the id %q", spec.ID, first.Number, first.Place, first.spec.ID))
		}
		if held(spec.ID) {
			return task.fault(fmt.Errorf("the id %[1]q belongs to an unfinished task; choose another, or free it with: git fanout drop %[1]s", spec.ID))
		}
		owners[folded] = task
	}
	// Counting on from a stem's last use keeps a plan of like prompts linear.
	uses := map[string]int{}
	for i := range specs {
		spec := &specs[i]
		if spec.ID != "" {
			continue
		}
		stem := slug(spec.Prompt + spec.Command)
		if stem == "" {
			stem = fmt.Sprintf("task-%d", i+1)
		}
		for spec.ID == "" || owners[spec.ID] != nil || held(spec.ID) {
			if uses[stem]++; uses[stem] == 1 {
				spec.ID = stem
			} else {
				spec.ID = fmt.Sprintf("%s-%d", stem, uses[stem])
			}
		}
		owners[spec.ID] = &p.Tasks[i]
	}
	return nil
}

// slug joins the first words of a prompt, in lower-case ASCII. It may be empty.
func slug(prompt string) string {
	const maxWords, maxLength, lookAhead = 4, 32, 256
	prompt, _, _ = strings.Cut(strings.TrimSpace(prompt), "\n")
	plain := strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\'' || r == '’' {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(prompt[:min(len(prompt), lookAhead)]))
	words := strings.FieldsFunc(plain, func(r rune) bool { return !alphanumeric(r) })
	words = words[:min(len(words), maxWords)]
	for len(words) > 1 && len(strings.Join(words, "-")) > maxLength {
		words = words[:len(words)-1]
	}
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), maxLength)]
}
