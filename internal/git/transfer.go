package git

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// SendPack writes a pack of what the wanted commits have, less what the other side does. We need not know all that it has.
func (r *Repo) SendPack(w io.Writer, wanted, theyHave []OID) error {
	var revisions bytes.Buffer
	names := make([]string, len(theyHave))
	for i, oid := range theyHave {
		names[i] = string(oid)
	}
	known, err := r.Describe(names...)
	if err != nil {
		return err
	}
	for _, oid := range wanted {
		fmt.Fprintf(&revisions, "%s\n", oid)
	}
	for _, object := range known {
		if object.OID != "" {
			fmt.Fprintf(&revisions, "^%s\n", object.OID)
		}
	}
	return r.command("pack-objects", "--revs", "--thin", "--delta-base-offset", "--stdout", "--quiet").stream(&revisions, w, nil)
}

// ReceivePack stores a pack that SendPack wrote. It reads to the end of its input.
func (r *Repo) ReceivePack(input io.Reader) error { return r.receivePack(bufio.NewReader(input)) }

func (r *Repo) receivePack(pack *bufio.Reader, flags ...string) error {
	header, err := pack.Peek(12)
	if err != nil {
		return fmt.Errorf("read a pack: %w", err)
	}
	args := []string{"unpack-objects", "-q"}
	if binary.BigEndian.Uint32(header[8:]) >= unpackLimit {
		args = []string{"index-pack", "--stdin", "--fix-thin"}
	}
	return r.command(append(args, flags...)...).setenv("LC_ALL=C").stream(pack, io.Discard, nil)
}

// Shallow lists the commits whose parents this repository lacks, as git keeps them.
func (r *Repo) Shallow() []byte {
	list, _ := os.ReadFile(filepath.Join(r.Common, "shallow"))
	return list
}

// Identity is who the user commits as.
func (r *Repo) Identity() (Person, error) {
	ident, err := r.command("var", "GIT_AUTHOR_IDENT").output()
	name, rest, _ := bytes.Cut(ident, []byte(" <"))
	email, _, _ := bytes.Cut(rest, []byte(">"))
	return Person{Name: string(name), Email: string(email)}, err
}

// InitMirror makes an empty repository that can take another's commits.
func InitMirror(dir string, format Format) error {
	repo := &Repo{env: Environ()}
	return errors.Join(CheckVersion(), repo.command("init", "--quiet", "--bare", "--template=", "--object-format="+string(format), "--", dir).run())
}
