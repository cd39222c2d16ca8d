package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"fanout/internal/disk"
	"fanout/internal/fault"
	"fanout/internal/git"
	"fanout/internal/layout"
	"fanout/orchestrate/request"
	"fanout/refs"
)

// privateRepo is where a folder that is no repository keeps its runs.
const privateRepo = ".crystl/state/repository.git"

// Open opens the repository around a folder, or else the plain folder around it in which tasks have run.
func Open(dir string) (*Project, error) {
	repo, err := git.Open(dir)
	if !errors.Is(err, git.ErrNoRepository) {
		return withFormer(dir, repo, err)
	}
	if plain := findPlain(dir, "/"); plain != nil {
		return plain, nil
	}
	return nil, fault.Inputf("%w; run this in one, or make one with: git init", err)
}

// AnyFolder is embedded in a request that starts work, which it can do outside a repository.
type AnyFolder struct{}

func (AnyFolder) anyFolder() {}

// OpenFor opens the project that a request made in a folder is about.
func OpenFor(dir string, asked any) (*Project, error) {
	if _, ok := asked.(interface{ anyFolder() }); !ok {
		return Open(dir)
	}
	repo, err := git.Open(dir)
	if !errors.Is(err, git.ErrNoRepository) {
		return withFormer(dir, repo, err)
	}
	plain, err := RealPath(dir)
	return plainProject(plain), errors.Join(err, fault.Input(git.CheckVersion()))
}

// OpenGem opens another project, whatever repository we were called from.
func OpenGem(dir string) (*Project, error) {
	if !disk.Exists(dir) {
		return nil, fmt.Errorf("the folder %s is gone", dir)
	}
	repo, err := git.OpenAt(dir)
	if errors.Is(err, git.ErrNoRepository) {
		return plainProject(dir), nil
	}
	return inRepository(repo, err)
}

// RealPath is a folder's absolute path, with no link in it.
func RealPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

func inRepository(repo *git.Repo, err error) (*Project, error) {
	if err != nil {
		return nil, fault.Input(err)
	}
	return newProject(repo, repo.MainCheckout()), nil
}

// withFormer opens a repository with the runs that were started before git init was typed there.
func withFormer(dir string, repo *git.Repo, err error) (*Project, error) {
	p, err := inRepository(repo, err)
	if err == nil {
		p.Former, p.Folder = findPlain(dir, p.Home.Root), folderIn(repo, dir)
	}
	return p, err
}

// folderIn is the path of dir below the top of a checkout, or empty if it is not there.
func folderIn(repo *git.Repo, dir string) string {
	dir, _ = RealPath(dir)
	folder, below := strings.CutPrefix(dir, repo.Dir+"/")
	if !below || repo.Bare() {
		return ""
	}
	return folder
}

// findPlain opens the nearest folder, from dir up to top, in which tasks have run without a repository.
func findPlain(dir, top string) *Project {
	for dir, _ = RealPath(dir); strings.HasPrefix(dir, top) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if disk.Exists(filepath.Join(dir, privateRepo)) {
			return plainProject(dir)
		}
	}
	return nil
}

func plainProject(dir string) *Project {
	return newProject(git.Reopen(dir, filepath.Join(dir, privateRepo), "sha1"), dir)
}

func newProject(repo *git.Repo, root string) *Project {
	home := layout.Home{GitDir: repo.Common, Root: root}
	return &Project{Home: home, Repo: repo, Store: refs.Store{Repo: repo}, engine: request.Client{Home: home, Caller: request.Identify(home)}, Board: refs.Board{}, others: map[string]*git.Repo{}}
}

// Plain reports whether the project is a folder that is no repository.
func (p *Project) Plain() bool { return p.Home.GitDir == filepath.Join(p.Home.Root, privateRepo) }

// Create gives a plain folder its private repository.
func (p *Project) Create() error {
	if !p.Plain() || disk.Exists(p.Home.GitDir) {
		return nil
	}
	// Hidden from the start, so that a later git init does not add it.
	if err := disk.MakeIgnored(filepath.Dir(p.Home.GitDir)); err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d", p.Home.GitDir, os.Getpid())
	defer os.RemoveAll(draft)
	if err := git.InitBare(draft); err != nil {
		return err
	}
	if err := os.Rename(draft, p.Home.GitDir); !disk.Exists(p.Home.GitDir) {
		return err
	}
	return nil
}

// LeaveFormer forgets the runs from before git init, for work that is about this repository's own objects.
func (p *Project) LeaveFormer() {
	if p.Former != nil {
		p.Former.Close()
		p.Former = nil
		p.Refresh()
	}
}
