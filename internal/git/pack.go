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
	"io"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// unpackLimit is the number of objects from which a pack is kept whole, as git's fetch has it.
const unpackLimit = 100

var compressors = sync.Pool{New: func() any {
	compressor, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed)
	return compressor
}}

// Pack gathers new objects, to store them all at once.
type Pack struct {
	repo    *Repo
	objects map[OID]Object
	date    int64
}

// NewPack starts an empty pack.
func (r *Repo) NewPack() *Pack {
	return &Pack{repo: r, objects: map[OID]Object{}, date: time.Now().Unix()}
}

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
	p.objects[oid] = Object{OID: oid, Kind: kind, Data: data}
	return oid
}

func compress(w io.Writer, parts ...[]byte) {
	compressor := compressors.Get().(*zlib.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(w)
	for _, part := range parts {
		_, _ = compressor.Write(part)
	}
	_ = compressor.Close()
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

// Write stores the objects, and returns once they are on the disk.
func (p *Pack) Write() error {
	if len(p.objects) < unpackLimit {
		var writers errgroup.Group
		for _, object := range p.objects {
			writers.Go(func() error { return p.repo.writeLoose(object) })
		}
		return writers.Wait()
	}
	pack := bytes.NewBuffer(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.objects))))
	for _, object := range p.objects {
		// The header is gitformat-pack(5)'s: the type and four bits of the size, then the rest as a varint.
		first := map[Kind]byte{CommitKind: 1, TreeKind: 2, BlobKind: 3}[object.Kind]<<4 | byte(len(object.Data)&15)
		if rest := uint64(len(object.Data) >> 4); rest == 0 {
			pack.WriteByte(first)
		} else {
			pack.Write(binary.AppendUvarint([]byte{first | 0x80}, rest))
		}
		compress(pack, object.Data)
	}
	sum := p.repo.newHash()
	sum.Write(pack.Bytes())
	return p.repo.command("index-pack", "--stdin").stdin(sum.Sum(pack.Bytes())).run()
}

// PackLoose copies a tree's loose objects into a pack, from which git reads them several times faster.
func (r *Repo) PackLoose(tree OID) error {
	return r.command("pack-objects", "--quiet", "--revs", "--incremental", "--non-empty", "--window=0", filepath.Join(r.Common, "objects", "pack", "pack")).
		stdin([]byte(tree + "\n")).run()
}
