package stdio

import "github.com/aymanbagabas/go-udiff"

// Diff gives the edit of a file, or of a part of one, as a unified diff.
func Diff(path, before, after string) string { return udiff.Unified(path, path, before, after) }
