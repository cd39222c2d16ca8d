package text

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Suggest returns `; did you mean "x"?` for the known word that word is most
// likely a slip for, or "" if none is close. It is made to end an error message.
func Suggest(word string, known []string) string {
	word = strings.ToLower(word)
	best, limit := "", min(2, (len(word)+2)/3)
	for _, candidate := range known {
		if max(len(word)-len(candidate), len(candidate)-len(word)) > limit {
			continue
		}
		if distance := levenshtein.ComputeDistance(word, strings.ToLower(candidate)); distance <= limit {
			best, limit = candidate, distance-1
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// Count puts n before a noun with a regular plural: "1 task", "2 tasks", "3 branches".
func Count(n int, noun string) string {
	switch {
	case n == 1:
	case hasSuffix(noun, "s", "x", "ch", "sh"):
		noun += "es"
	case hasSuffix(noun, "y") && !hasSuffix(noun, "ay", "ey", "oy", "uy"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins the first few names, and counts the rest.
func List(names []string) string { return ListOf(len(names), names) }

// ListOf is List for names that are only the first of a count.
func ListOf(count int, names []string) string {
	shown := names[:min(len(names), 5)]
	if count <= len(shown) {
		return strings.Join(shown, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), count-len(shown))
}

// Last returns the last n lines, or all of them if there are fewer.
func Last(lines []string, n int) []string { return lines[max(0, len(lines)-n):] }

func hasSuffix(s string, suffixes ...string) bool {
	for _, suffix := range suffixes {
		if strings.HasSuffix(s, suffix) {
			return true
		}
	}
	return false
}

// Quote returns s as one POSIX shell word, bare when no shell gives it a meaning.
func Quote(s string) string {
	const harmless = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+@:,./"
	if s != "" && strings.Trim(s, harmless) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Cut returns at most limit bytes of s, and says so if that is not all.
func Cut(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + fmt.Sprintf("… (%d more bytes)", len(s)-limit)
}
