package git

import (
	"path/filepath"
	"regexp"

	"fanout/internal/disk"
)

// maxPointer is the size that Git LFS allows a pointer file.
const maxPointer = 1024

// FlushLFS puts on the disk the large files that some changes point to, since Git LFS does not.
func (r *Repo) FlushLFS(changes []Change) error {
	store := filepath.Join(r.Common, "lfs", "objects")
	if !disk.Exists(store) {
		return nil
	}
	var blobs, small, files []string
	for _, change := range changes {
		if change.New.OID != "" {
			blobs = append(blobs, string(change.New.OID))
		}
	}
	sizes, err := r.Describe(blobs...)
	if err != nil {
		return err
	}
	for _, blob := range sizes {
		if blob.Kind == BlobKind && blob.Size < maxPointer {
			small = append(small, string(blob.OID))
		}
	}
	pointers, err := r.ReadAll(small)
	if err != nil {
		return err
	}
	oid := regexp.MustCompile(`(?m)^oid sha256:([0-9a-f]{64})$`)
	for _, pointer := range pointers {
		if found := oid.FindSubmatch(pointer.Data); found != nil {
			name := string(found[1])
			files = append(files, filepath.Join(store, name[:2], name[2:4], name))
		}
	}
	return disk.Flush(files...)
}
