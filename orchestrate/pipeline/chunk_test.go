package pipeline

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func chunksOf(t interface{ Fatal(...any) }, dir string, in Input, contents ...string) (texts []string) {
	var files []string
	for i, content := range contents {
		files = append(files, filepath.Join(dir, itemID(i)))
		if err := os.WriteFile(files[i], []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	chunks, err := in.cut(files, 1<<20)
	if err != nil {
		t.Fatal(err)
	}
	for _, chunk := range chunks {
		var text bytes.Buffer
		if err := chunk.writeTo(&text); err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text.String())
	}
	return texts
}

func TestUnits(t *testing.T) {
	for _, c := range []struct {
		in         Input
		text, want string
	}{
		{Input{Split: ByLines, Size: 2}, "a\nb\nc", "a\nb\n|c"},
		{Input{Split: ByLines, Size: 3, Overlap: 1}, "a\nb\nc\nd\ne\n", "a\nb\nc\n|c\nd\ne\n"},
		{Input{Split: ByChars, Size: 2}, "aé日😀b", "aé|日😀|b"},
		{Input{Split: ByParagraphs, Size: 1}, "\n\na\r\nb\r\n\r\n \r\nc\n", "\n\na\r\nb\r\n\r\n \r\n|c\n"},
		{Input{Split: ByHeadings, Size: 1}, "top\n# A\n```\n# code\n```\n#tag\n## B\n", "top\n|# A\n```\n# code\n```\n#tag\n|## B\n"},
		{Input{Split: ByHeadings, Size: 1}, "\uFEFF\n# A\n# B", "\uFEFF\n# A\n|# B"},
	} {
		if got := strings.Join(chunksOf(t, t.TempDir(), c.in, c.text), "|"); got != c.want {
			t.Errorf("%+v of %q gives %q, want %q", c.in, c.text, got, c.want)
		}
	}
}

func TestChunksAreWholeCharactersAndJoinBack(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	pieces := []string{"a", "é", "日", "😀", " ", "\n", "\n", "\r\n", "# ", "```", strings.Repeat("長", 30_000)}
	content := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 30), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		files := rapid.SliceOfN(content, 1, 3).Draw(t, "files")
		whole := strings.Join(files, "")
		in := Input{Split: rapid.SampledFrom([]Unit{ByFile, ByLines, ByParagraphs, ByHeadings, ByChars}).Draw(t, "split"), Size: rapid.IntRange(1, 5).Draw(t, "size")}
		if in.Split == ByChars {
			in.Size += len(whole) / 50
		}
		chunks := chunksOf(t, dir, in, files...)
		if strings.Join(chunks, "") != whole || slices.ContainsFunc(chunks, func(chunk string) bool { return chunk == "" || !utf8.ValidString(chunk) }) {
			t.Fatalf("the chunks are not the input, in whole characters")
		}
		if in.Split == ByChars {
			return
		}
		// With overlap, each chunk is a window on the units, and none only repeats the last.
		in.Overlap = rapid.IntRange(0, in.Size-1).Draw(t, "overlap")
		units := chunksOf(t, dir, Input{Split: in.Split, Size: 1}, files[0])
		var want []string
		for from := 0; from < len(units) && (from == 0 || from+in.Overlap < len(units)); from += in.Size - in.Overlap {
			want = append(want, strings.Join(units[from:min(from+in.Size, len(units))], ""))
		}
		if got := chunksOf(t, dir, in, files[0]); !slices.Equal(got, want) {
			t.Fatalf("%d chunks, want %d windows on the units", len(got), len(want))
		}
	})
}
