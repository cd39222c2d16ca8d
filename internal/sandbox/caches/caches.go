// Package caches points the usual toolchains at caches of our own, since confined code may not write the user's.
//
// What the user has downloaded is not fetched again: a tool is told where theirs is, or ours is seeded with symbolic
// links to it and with copies. Confined code controls our folder and the worktree, and may have chosen the
// environment. So every file is reached through an os.Root, no open can block, and no program is run.
package caches

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Use returns the NAME=value entries that keep the toolchains' caches in dir, for a command that runs in a worktree
// with the user's environment. It seeds dir as far as it can: what it cannot, a tool will download.
// Several may use one dir at once.
func Use(dir, worktree string, env []string) (entries []string, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the folder for caches: %w", err)
	}
	ours, err := openTree(dir)
	if err != nil {
		return nil, fmt.Errorf("open the folder for caches: %w", err)
	}
	defer ours.close()
	u := &use{ours: ours, user: newUser(env), project: survey(worktree), vars: map[string]string{}}
	for _, c := range table {
		u.provide(c)
	}
	for _, provide := range []func(*use){(*use).golang, (*use).npm, (*use).pnpm, (*use).yarn, (*use).uv, (*use).cargo, (*use).jvm, (*use).nuget, (*use).ruby} {
		provide(u)
	}
	maps.Copy(u.vars, fixed)
	for _, name := range slices.Sorted(maps.Keys(u.vars)) {
		entries = append(entries, name+"="+u.vars[name])
	}
	return entries, nil
}

// use is one call of Use.
type use struct {
	ours    tree
	user    user
	project project
	vars    map[string]string
}

// point sets a variable to a folder of ours.
func (u *use) point(variable, folder string) { u.vars[variable] = u.ours.path(folder) }

// extend adds options to those that the user has in a variable. A later option wins.
func (u *use) extend(variable string, options ...string) {
	u.vars[variable] = strings.TrimSpace(u.user[variable] + " " + strings.Join(options, " "))
}

// theirs is the first of the places that is named, expanded. It is empty if that is one of ours, as in a nested run.
func (u *use) theirs(places ...string) string {
	for _, place := range places {
		if path := u.user.expand(place); filepath.IsAbs(path) {
			if within(u.ours.Name(), path) {
				return ""
			}
			return filepath.Clean(path)
		}
	}
	return ""
}

func within(folder, path string) bool {
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
