package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"fanout/internal/disk"
)

// writeLoose stores an object in a file of its own, as git does. Starting git to do it would take longer than the flush.
func (r *Repo) writeLoose(object Object) error {
	objects := cmp.Or(r.objects.scratch, filepath.Join(r.Common, "objects"))
	path := filepath.Join(objects, string(object.OID[:2]), string(object.OID[2:]))
	// One that is there already must look new, or git gc may take it before a ref names it.
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && os.Chtimes(path, time.Time{}, time.Now()) == nil {
		return nil
	}
	// The folder's mode is what core.sharedRepository asks for.
	shared, err := os.Stat(objects)
	if err != nil {
		return err
	}
	var content bytes.Buffer
	compress(&content, fmt.Appendf(nil, "%s %d\x00", object.Kind, len(object.Data)), object.Data)
	// git gc removes a folder that it finds empty.
	for range 3 {
		if os.Mkdir(filepath.Dir(path), 0o777) == nil {
			_ = os.Chmod(filepath.Dir(path), shared.Mode())
		}
		// Git knows a file of this name for a draft, and in time removes any that a kill has left.
		err = disk.Replace(path, "tmp_obj_", content.Bytes(), shared.Mode()&0o444, r.objects.scratch == "")
		if !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return err
}
