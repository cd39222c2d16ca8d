package caches

import (
	"path"
	"slices"
)

// provide points a tool at our folder, and seeds that.
func (u *use) provide(c cache) {
	if c.variable != "" && (!c.ifSet || u.user[c.variable] != "") {
		u.point(c.variable, c.folder)
	}
	if len(c.usual) == 0 {
		return
	}
	theirs := u.theirs(append(list{"$" + c.variable}, c.usual...)...)
	u.share(c.folder, theirs, c.shared...)
	seeded := slices.Concat(c.linked, c.copied)
	if len(seeded) == 0 || len(c.marks) > 0 && !u.project.has(c.marks...) {
		return
	}
	if theirs != "" && !isFolder(theirs) {
		u.unseed(c)
		return
	}
	watched := c.watched
	if watched == nil {
		watched = slices.Clone(c.copied)
		for _, pattern := range c.linked {
			watched = append(watched, path.Dir(pattern))
		}
	}
	u.seed(c.folder, theirs, "", watched, func(s seeder) {
		for _, pattern := range c.linked {
			u.dropDangling(path.Join(c.folder, pattern))
			for _, name := range s.theirs.match(pattern) {
				s.link(name)
			}
		}
		for _, pattern := range c.copied {
			for _, name := range s.theirs.match(pattern) {
				_ = s.copy(name)
			}
		}
	})
}

// unseed takes out what was seeded from a cache that the user has since removed.
func (u *use) unseed(c cache) {
	stamps := path.Join(c.folder, stampFolder)
	if _, err := u.ours.Lstat(stamps); err != nil {
		return
	}
	for _, pattern := range c.linked {
		u.dropDangling(path.Join(c.folder, pattern))
	}
	for _, pattern := range c.copied {
		for _, name := range u.ours.match(path.Join(c.folder, pattern)) {
			_ = u.ours.Remove(name)
		}
	}
	_ = u.ours.RemoveAll(stamps)
}
