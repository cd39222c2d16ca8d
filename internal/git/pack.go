package git

import (
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"path/filepath"
	"sync"
	"time"
)

// unpackLimit is the number of objects from which a pack is kept whole, as git's fetch has it.
const unpackLimit = 100

var compressors = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return compressor
}}

// Pack gathers new objects, so that one git process stores them all.
type Pack struct {
	repo *Repo
	seen map[OID]bool
	body bytes.Buffer
	date int64
}

// NewPack starts an empty pack.
func (r *Repo) NewPack() *Pack { return &Pack{repo: r, seen: map[OID]bool{}, date: time.Now().Unix()} }

// DatedAs gives the pack's commits the date of another, so that the same files always make the same commit.
func (p *Pack) DatedAs(commit OID) *Pack {
	data, _ := p.repo.Read(commit)
	_, committer, _ := bytes.Cut(data, []byte("\ncommitter "))
	_, date, _ := bytes.Cut(committer, []byte("> "))
	_, _ = fmt.Sscan(string(date), &p.date)
	return p
}

func (r *Repo) newHash() hash.Hash {
	if r.Format() == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// Hash is the name that an object would have.
func (r *Repo) Hash(kind Kind, data []byte) OID {
	sum := r.newHash()
	_, _ = fmt.Fprintf(sum, "%s %d\x00", kind, len(data))
	sum.Write(data)
	return OID(hex.EncodeToString(sum.Sum(nil)))
}

// Add adds an object and returns its name.
func (p *Pack) Add(kind Kind, data []byte) OID {
	oid := p.repo.Hash(kind, data)
	if p.seen[oid] {
		return oid
	}
	p.seen[oid] = true
	// The header is gitformat-pack(5)'s: the type and four bits of the size, then the rest as a varint.
	first := map[Kind]byte{CommitKind: 1, TreeKind: 2, BlobKind: 3}[kind]<<4 | byte(len(data)&15)
	if rest := uint64(len(data) >> 4); rest == 0 {
		p.body.WriteByte(first)
	} else {
		p.body.Write(binary.AppendUvarint([]byte{first | 0x80}, rest))
	}
	compressor := compressors.Get().(*zlib.Writer)
	compressor.Reset(&p.body)
	_, _ = compressor.Write(data)
	_ = compressor.Close()
	compressors.Put(compressor)
	return oid
}

// AddCommit adds a commit of our own bookkeeping: unsigned, and in no person's name.
func (p *Pack) AddCommit(tree OID, message string, parents ...OID) OID {
	commit := fmt.Appendf(nil, "tree %s\n", tree)
	for _, parent := range parents {
		if parent != "" {
			commit = fmt.Appendf(commit, "parent %s\n", parent)
		}
	}
	who := fmt.Sprintf("git fanout <fanout@localhost> %d +0000", p.date)
	return p.Add(CommitKind, fmt.Appendf(commit, "author %s\ncommitter %s\n\n%s\n", who, who, message))
}

// Write stores the objects.
func (p *Pack) Write() error {
	pack := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.seen)))
	pack = append(pack, p.body.Bytes()...)
	sum := p.repo.newHash()
	sum.Write(pack)
	args := []string{"unpack-objects", "-q"}
	if len(p.seen) >= unpackLimit {
		args = []string{"index-pack", "--stdin"}
	}
	return p.repo.command(args...).stdin(sum.Sum(pack)).run()
}

// PackLoose copies a tree's loose objects into a pack, from which git reads them several times faster.
func (r *Repo) PackLoose(tree OID) error {
	return r.command("pack-objects", "--quiet", "--revs", "--incremental", "--non-empty", "--window=0", filepath.Join(r.Common, "objects", "pack", "pack")).
		stdin([]byte(tree + "\n")).run()
}
