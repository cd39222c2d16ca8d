package stdio

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"
)

// Part is a piece of a message: text, or else an image.
type Part struct {
	Text string
	// MediaType and Base64 are set for an image.
	MediaType, Base64 string
}

// literal keeps an agent from taking a message for one of its own commands.
// A leading space would not do, since some trim it.
func literal(text string) string {
	if trimmed := strings.TrimSpace(text); trimmed != "" && strings.ContainsRune("/$!", rune(trimmed[0])) {
		return "Message:\n" + text
	}
	return text
}

// readAttachments puts files in the message itself, since agents may not read outside their worktree.
func readAttachments(paths []string) ([]Part, error) {
	var parts []Part
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("attach: %w", err)
		}
		heading := "Attached file " + path + ":\n"
		switch mediaType := imageType(data); {
		case mediaType != "":
			parts = append(parts, Part{Text: heading}, Part{MediaType: mediaType, Base64: base64.StdEncoding.EncodeToString(data)})
		case utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
			parts = append(parts, Part{Text: heading + string(data)})
		default:
			return nil, fmt.Errorf("attach %q: it is neither text nor a PNG, JPEG, GIF or WebP image", path)
		}
	}
	return parts, nil
}

func imageType(data []byte) string {
	switch head := string(data[:min(len(data), 12)]); {
	case strings.HasPrefix(head, "\x89PNG\r\n\x1a\n"):
		return "image/png"
	case strings.HasPrefix(head, "\xff\xd8\xff"):
		return "image/jpeg"
	case strings.HasPrefix(head, "GIF87a"), strings.HasPrefix(head, "GIF89a"):
		return "image/gif"
	case strings.HasPrefix(head, "RIFF") && strings.HasSuffix(head, "WEBP"):
		return "image/webp"
	}
	return ""
}
