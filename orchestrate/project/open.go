package project

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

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
		return inRepository(repo, err)
	}
	plain, _ := RealPath(dir)
	for ; plain != filepath.Dir(plain); plain = filepath.Dir(plain) {
		if disk.Exists(filepath.Join(plain, privateRepo)) {
			return plainProject(plain), nil
		}
	}
	return nil, fault.Inputf("%w; run this in one, or make one with: git init", err)
}

// OpenToStart is Open for a command that starts work, which it can do in any folder.
func OpenToStart(dir string) (*Project, error) {
	repo, err := git.Open(dir)
	if !errors.Is(err, git.ErrNoRepository) {
		return inRepository(repo, err)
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
	// Hidden from the start, so that a later git init does not sweep it in.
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
