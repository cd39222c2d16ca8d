package remote

import (
	"archive/tar"
	"bufio"
	"bytes"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"fanout/agents"
	"fanout/internal/layout"
	"fanout/refs"
)

func FuzzGreeting(f *testing.F) {
	Version = "abc123"
	for _, seed := range []string{"git-fanout host abc123\n", "Welcome!\r\nlast login\ngit-fanout host abc123\nrest", "git-fanout host old\n", "git-fanout host abc123", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, said string) {
		err := readGreeting(bufio.NewReader(strings.NewReader(said)))
		if err == nil && (!strings.Contains(said, greeting) || !strings.Contains(said, Version)) {
			t.Errorf("%q was taken for our greeting", said)
		}
		if noise := strings.ReplaceAll(said, greeting[:1], ""); len(noise) < maxNoise/2 {
			if err := readGreeting(bufio.NewReader(strings.NewReader(noise + "\n" + greeting + Version + "\n"))); err != nil {
				t.Errorf("the greeting was missed after %q: %v", noise, err)
			}
		}
	})
}

// Whatever names a host gives its files, they land among the task's set-aside files, or are its transcript or evidence.
func FuzzFiles(f *testing.F) {
	f.Add("aside/link", "../../..", "aside/link/escaped")
	f.Add("transcript", "/", "transcript")
	f.Add("aside/a", "b", "aside/../../../order.json")
	f.Add("aside/a", "b", "state.json")
	f.Fuzz(func(t *testing.T, link, target, file string) {
		var sent bytes.Buffer
		archive := tar.NewWriter(&sent)
		_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: link, Linkname: target})
		_ = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: file, Size: 1})
		_, _ = archive.Write([]byte("x"))
		_ = archive.Close()
		top := t.TempDir()
		home := layout.Home{GitDir: filepath.Join(top, "repo", ".git")}
		p := &proxy{Order: agents.Order{Attempt: agents.Attempt{Home: home, Key: refs.Key{Run: "run", ID: "task"}}, Gem: home}}
		_ = p.unpack(tar.NewReader(&sent))
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
			own := entry.Type().IsRegular() && (path == home.Transcript("run", "task") || path == home.Evidence("run", "task"))
			if err == nil && !entry.IsDir() && !own && !strings.HasPrefix(path, home.Aside("run", "task")+"/") {
				t.Errorf("%s was written", path)
			}
			return nil
		})
	})
}
