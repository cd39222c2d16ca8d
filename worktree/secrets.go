package worktree

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"fanout/internal/git"
)

// maxKeyFile is the largest copied file in which we look for secrets. A larger one is data.
const maxKeyFile = 64 << 10

// secretPatterns find a value under a name such as API_KEY, the password in a URL, and a key on a line of its own.
var secretPatterns = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`(?i)(?:key|secret|token|passw|pwd|credential|auth)[\w.-]*["']?[ \t]*[=:][ \t]*["']?([^\s"',/.$][^\s"',]{5,})`),
		regexp.MustCompile(`://[^\s:/@]*:([^\s/@]{6,})@`),
		regexp.MustCompile(`(?m)^([\w+-][\w+/-]{19,}={0,2})\r?$`),
	}
})

// secretsIn returns the values in a text that look like secrets.
func secretsIn(text []byte) (values [][]byte) {
	for _, pattern := range secretPatterns() {
		for _, found := range pattern.FindAllSubmatch(text, -1) {
			if !bytes.Contains(found[1], []byte("://")) {
				values = append(values, found[1])
			}
		}
	}
	return values
}

// isUnique reports whether a value is too odd to be met again by chance, as "password" and "localhost" are.
func isUnique(value []byte) bool {
	const shortest = 10
	return len(value) >= shortest && bytes.ContainsAny(value, "0123456789") && !bytes.Equal(bytes.ToLower(value), bytes.ToUpper(value))
}

// secrets knows what the copied files hold, under whatever name a worker has put that.
type secrets struct {
	slot *Slot
	// whole holds the blobs of the files with any secret in them, and values the secrets that can be known on their own.
	whole  map[git.OID][]byte
	values [][]byte
	public map[string]bool
}

func (s *Slot) secrets(given inventory) *secrets {
	if s.knownSecrets != nil && len(given) > 0 {
		return s.knownSecrets
	}
	found := &secrets{slot: s, whole: map[git.OID][]byte{}, public: map[string]bool{}}
	for name, noted := range given {
		if noted.Blob == "" || noted.Size > maxKeyFile {
			continue
		}
		// The worktree's copy may be gone, and we keep none of our own.
		data, _ := os.ReadFile(filepath.Join(s.pool.Repo.Dir, name))
		for _, value := range secretsIn(data) {
			if isUnique(value) {
				found.values = append(found.values, value)
			} else if found.whole[noted.Blob] == nil || !found.isPrivate(found.whole[noted.Blob]) {
				found.whole[noted.Blob] = value
			}
		}
	}
	if len(given) > 0 && s.Stage == InUse {
		s.knownSecrets = found
	}
	return found
}

// isPrivate reports whether the project's own files lack a value. A .env often has the dummies of its example.
func (s *secrets) isPrivate(value []byte) bool {
	public, known := s.public[string(value)]
	if !known {
		public = s.slot.pool.Repo.Mentions(s.slot.Start, value)
		s.public[string(value)] = public
	}
	return !public
}

// Redact takes the secrets of the copied files out of what a worker has said, since that goes into records which travel.
func (s *Slot) Redact(words ...*string) {
	known := s.secrets(s.inventory())
	for _, value := range known.values {
		for _, said := range words {
			if strings.Contains(*said, string(value)) && known.isPrivate(value) {
				*said = strings.ReplaceAll(*said, string(value), "[a secret]")
			}
		}
	}
}

func (s *secrets) none() bool { return len(s.whole)+len(s.values) == 0 }

func (s *secrets) in(data []byte) bool {
	if value := s.whole[s.slot.pool.Repo.Hash(git.BlobKind, data)]; value != nil && s.isPrivate(value) {
		return true
	}
	return slices.ContainsFunc(s.values, func(value []byte) bool { return bytes.Contains(data, value) && s.isPrivate(value) })
}

func (s *secrets) inBlob(blob git.OID) bool {
	if s.none() || blob == "" {
		return false
	}
	repo := s.slot.pool.Repo
	if found, err := repo.Describe(string(blob)); err != nil || found[0].Size > maxSecret {
		return false
	}
	data, _ := repo.Read(blob)
	return s.in(data)
}

func (s *secrets) inFile(name string) bool {
	if s.none() {
		return false
	}
	// A link lands as its target's name, and not as its content.
	if info, err := os.Lstat(s.slot.in(name)); err != nil || !info.Mode().IsRegular() || info.Size() > maxSecret {
		return false
	}
	data, _ := os.ReadFile(s.slot.in(name))
	return s.in(data)
}
